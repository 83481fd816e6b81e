#include "train/backup/run_state.h"

#include <typeinfo>
#include <unordered_set>

#include "core/format.h"
#include "core/value_checks.h"
#include "tensor/parts.h"
#include "train/model_impl.h"

namespace kerata::train {
namespace {

Config history_to_config(const History& history) {
  Config::List epochs;
  for (std::size_t i = 0; i < history.epochs.size(); ++i) {
    const Config::Object logs(history.epochs[i].begin(), history.epochs[i].end());
    epochs.emplace_back(Config::Object{{"logs", logs}, {"seconds", history.epoch_seconds[i]}});
  }
  return epochs;
}

History history_from_config(const Config& epochs) {
  History history;
  for (const Config& epoch : epochs.as_list()) {
    Logs& logs = history.epochs.emplace_back();
    for (const auto& [name, value] : epoch.at("logs").as_object()) logs.set(name, value.as_number());
    history.epoch_seconds.push_back(epoch.at("seconds").as_number());
  }
  return history;
}

// A callback is known by its class and its place among those of that class, so others can be added or left out.
std::vector<std::string> callback_keys(const Callbacks& callbacks) {
  std::map<std::string, int> seen;
  std::vector<std::string> keys;
  for (const CallbackRef& reference : callbacks) {
    const Callback& callback = *reference;
    const std::string type = typeid(callback).name();
    keys.push_back(fmt::format("{}/{}", type, seen[type]++));
  }
  return keys;
}

Array saved_array(const Checkpoint& checkpoint, std::int64_t index) {
  if (index < 0 || index >= std::ssize(checkpoint.arrays)) reject("it lacks array {}", index);
  return checkpoint.arrays[index].fetch();
}

}  // namespace

Variables RunState::variables() const {
  const Model& model = progress.model;
  const Weights weights = model.weights();
  Variables all(weights.begin(), weights.end());
  std::unordered_set<const Variable::State*> listed;  // A step of the user's has the weights among its own.
  for (const Weight& weight : weights) listed.insert(&weight.state());
  for (const Variable& variable : training.training_state()) {
    if (!listed.contains(&variable.state())) all.push_back(variable);
  }
  for (const Variable& variable : model.random_state()) all.push_back(variable);
  for (const Variable& variable : model.states()) all.push_back(variable);
  return all;
}

Checkpoint RunState::capture() const {
  std::vector<SavedArray> arrays;
  for (const Variable& variable : variables()) {
    // A sharded one stays where it is until it is written.
    const Tensor held = variable.value().data().is_sharded ? variable.value() : Tensor(variable.to_array());
    arrays.push_back({variable.dtype(), variable.shape(), [held, name = variable.name()] {
                        Array array = held.to_array();
                        if (!all_finite(array)) throw Error(fmt::format("{} holds NaN or infinity", name));
                        return array;
                      }});
  }
  arrays.push_back(SavedArray::of(training.objective().sums().to_array()));

  Config::Object states;
  const std::vector<std::string> keys = callback_keys(callbacks);
  for (std::size_t i = 0; i < callbacks.size(); ++i) {
    const CallbackState state = callbacks[i]->save_state();
    if (state.values.is_null() && state.arrays.empty()) continue;
    Config::List places;
    for (const Array& array : state.arrays) {
      if (!array.defined()) reject("a callback's save_state() gave an undefined array");
      places.emplace_back(arrays.size());
      arrays.push_back(SavedArray::of(array));
    }
    states.emplace_back(keys[i], Config::Object{{"values", state.values}, {"arrays", places}});
  }

  const Dataset::Position position = training.position();
  return {
      Config::Object{
          {"epoch", progress.epoch},
          {"step", progress.step},
          {"total_steps", progress.total_steps},
          {"samples", progress.samples},
          {"seconds", progress.seconds},
          {"stop_training", progress.stop_training},
          {"data", Config::Object{{"seed", position.seed}, {"pass", position.pass}, {"batches", position.elements}}},
          {"history", history_to_config(history)},
          {"callbacks", states},
      },
      std::move(arrays)};
}

void RunState::restore(const Checkpoint& checkpoint) const {
  const Config& values = checkpoint.values;
  const Config& data = values.at("data");
  const Dataset::Position position{.seed = static_cast<std::uint64_t>(data.at("seed").as_integer()),
                                   .pass = data.at("pass").as_integer(),
                                   .elements = data.at("batches").as_integer()};
  training.resume(position);
  ModelImpl::of(progress.model).passes = position.pass + 1;

  const Variables state = variables();
  for (std::int64_t i = 0; i < std::ssize(state); ++i) {
    state[i].assign(tensor::to_keep(saved_array(checkpoint, i), progress.model.placement()));
  }
  training.objective().restore_sums(saved_array(checkpoint, std::ssize(state)));

  progress.epoch = values.at("epoch").as_integer();
  progress.step = values.at("step").as_integer();
  progress.total_steps = values.at("total_steps").as_integer();
  progress.samples = values.at("samples").as_integer();
  progress.seconds = values.at("seconds").as_number();
  progress.stop_training = values.at("stop_training").as_bool();
  history = history_from_config(values.at("history"));

  const std::vector<std::string> keys = callback_keys(callbacks);
  for (std::size_t i = 0; i < callbacks.size(); ++i) {
    const Config* saved = values.at("callbacks").find(keys[i]);
    if (saved == nullptr) continue;
    CallbackState own{.values = saved->at("values")};
    for (const Config& place : saved->at("arrays").as_list()) {
      own.arrays.push_back(saved_array(checkpoint, place.as_integer()));
    }
    callbacks[i]->restore_state(own);
  }
}

}  // namespace kerata::train
