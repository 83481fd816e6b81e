#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "kerata/fields.h"

namespace kerata {

/// The base of whatever has a Keras class name and a config: layers, losses, metrics, optimizers and their parts.
class Component {
 public:
  Component() = default;
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  virtual ~Component() = default;

  /// Lists the options, for writing a config and for reading one.
  virtual void describe(Fields& /*fields*/) {}
  /// Throws an `InputError` if the options make no sense. Runs once they are set.
  virtual void check() const {}

  /// The name under which the class is registered. Empty if it is not, and then it cannot be saved.
  virtual std::string class_name() const;
};

/// What the templates below are made of. A family is a base class, such as `LayerImpl`.
namespace registry {

using Factory = std::shared_ptr<Component> (*)();

void add(const std::type_info& family, const std::type_info& type, std::vector<std::string> names, Factory factory);
std::vector<std::string> class_names(const std::type_info& family);
/// `config` is a name, or an object with "class_name" and "config". `noun` is what errors call the family.
std::shared_ptr<Component> create(const std::type_info& family, std::string_view noun, const Config& config);
Config serialize(Component& component, std::string_view noun, std::string_view module);
/// Runs `check`, with the class's name in front of its error.
void check(const Component& component);

}  // namespace registry

/// Makes the default-constructible `Impl` known under a Keras class name, and under any further names. Case and
/// underscores do not count, so "GlorotUniform" also answers to "glorot_uniform".
///
///     const Registration<MyLayer> my_layer{"MyLayer"};
template <class Impl>
struct Registration {
  Registration(std::initializer_list<std::string> names) {
    registry::add(typeid(typename Impl::Family), typeid(Impl), names,
                  []() -> std::shared_ptr<Component> { return std::make_shared<Impl>(); });
  }
};

/// A shared reference to a component of one family, or to none. The classes that users name, such as `Dense` or
/// `Adam`, only construct a handle, so they can be passed by value.
template <class Family>
class Handle {
 public:
  using Impl = Family;

  Handle() = default;
  template <std::derived_from<Family> Derived>
  Handle(std::shared_ptr<Derived> impl) : impl_(std::move(impl)) {
    if (impl_) registry::check(*impl_);
  }
  /// By its Keras name, with the default options.
  Handle(const char* name) : Handle(std::string(name)) {}
  Handle(const std::string& name) { from_config(name, *this); }

  explicit operator bool() const { return impl_ != nullptr; }
  /// The component. Throws an `InputError` if there is none.
  Family& impl() const {
    if (!impl_) throw InputError("no " + std::string(Family::kNoun) + " was given");
    return *impl_;
  }
  /// Whether both refer to the same component.
  bool is(const Handle& other) const { return impl_ == other.impl_; }
  std::string class_name() const { return impl().class_name(); }

  /// Keras's serialized form: an object with "module", "class_name" and "config", or null.
  friend Config to_config(const Handle& handle) {
    return handle ? registry::serialize(*handle.impl_, Family::kNoun, Family::kModule) : Config();
  }
  friend void from_config(const Config& config, Handle& handle) {
    handle.impl_ = config.is_null()
                       ? nullptr
                       : std::static_pointer_cast<Family>(registry::create(typeid(Family), Family::kNoun, config));
  }

 private:
  std::shared_ptr<Family> impl_;
};

}  // namespace kerata
