#include "kerata/layers/einsum_dense.h"
#include <algorithm>
#include <map>
#include "core/format.h"
#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/lora.h"

namespace kerata {
namespace {

// The letters of one tensor, and on which side of them any further axes are.
struct Subscripts {
  explicit Subscripts(std::string_view text)
      : dots_first(text.starts_with("...")), dots_last(!dots_first && text.ends_with("...")) {
    letters = text.substr(dots_first ? 3 : 0, text.size() - (dots_first || dots_last ? 3 : 0));
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
    if (letters.empty() || !std::ranges::all_of(letters, is_letter))
      reject("expected letters, with any dots at one end, found '{}'", text);
  }

  // Adds the sizes that are known.
  void read_sizes(const Shape& shape, std::map<char, std::int64_t>& sizes) const {
    const int others = shape.rank() - static_cast<int>(letters.size());
    if (others < 0 || (others > 0 && !dots_first && !dots_last))
      reject("'{}' does not fit the shape {}", letters, shape);
    for (int i = 0; i < std::ssize(letters); ++i) {
      const std::int64_t size = shape[dots_first ? others + i : i];
      if (size != kAnySize && sizes.try_emplace(letters[i], size).first->second != size) {
        reject("the axis {} has the size {} in the input, and {} in output_shape", letters[i], sizes[letters[i]], size);
      }
    }
  }

  bool dots_first, dots_last;
  std::string letters;
};

class EinsumDenseLayer : public UnaryLayer {
 public:
  explicit EinsumDenseLayer(std::string equation = "", Shape output_shape = {}, EinsumDenseOptions options = {})
      : equation_(std::move(equation)),
        output_shape_(std::move(output_shape)),
        options_(std::move(options)),
        kernel_(options_.lora_rank, options_.lora_alpha) {}

  void describe_options(Fields& fields) override {
    fields("equation", equation_);
    fields("output_shape", output_shape_);
    fields("activation", options_.activation);
    fields("bias_axes", options_.bias_axes);
    fields("kernel_initializer", options_.kernel_initializer);
    fields("bias_initializer", options_.bias_initializer);
    fields("kernel_regularizer", options_.kernel_regularizer);
    fields("bias_regularizer", options_.bias_regularizer);
    fields("kernel_constraint", options_.kernel_constraint);
    fields("bias_constraint", options_.bias_constraint);
    kernel_.describe(fields);
  }

  void check() const override { kernel_.check(); }

  void build(const Shape& input) override {
    const std::size_t comma = equation_.find(','), arrow = equation_.find("->");
    if (comma >= arrow || arrow == std::string::npos)
      reject("expected an equation like 'ab,bc->ac', found '{}'", equation_);
    const Subscripts from(equation_.substr(0, comma)), through(equation_.substr(comma + 1, arrow - comma - 1)),
        to(equation_.substr(arrow + 2));
    std::map<char, std::int64_t> sizes;
    from.read_sizes(input, sizes);
    to.read_sizes(Shape{kAnySize} + output_shape_, sizes);
    const auto size_of = [&](char letter) {
      if (!sizes.contains(letter)) reject("the size of the axis {} of '{}' is not known", letter, equation_);
      expect_size("each size of the kernel", sizes.at(letter));
      return sizes.at(letter);
    };

    std::vector<std::int64_t> shape;
    std::int64_t fan_in = 1;
    for (const char letter : through.letters) {
      shape.push_back(size_of(letter));
      if (to.letters.find(letter) == std::string::npos) fan_in *= shape.back();
    }
    const Weight kernel = add_weight("kernel", Shape(shape),
                                     {drawn_as_matrix(options_.kernel_initializer, fan_in), options_.kernel_regularizer,
                                      options_.kernel_constraint});
    if (const std::optional<std::string>& axes = options_.bias_axes) {
      if (axes->empty() || axes->find_first_not_of(to.letters) != std::string::npos) {
        reject("expected bias_axes among the output's '{}', found '{}'", to.letters, *axes);
      }
      shape.clear();
      for (const char letter : to.letters.substr(to.letters.find_first_of(*axes))) {
        shape.push_back(axes->find(letter) == std::string::npos ? 1 : size_of(letter));
      }
      if (from.dots_last) shape.insert(shape.end(), input.rank() - from.letters.size(), 1);
      bias_ = add_weight("bias", Shape(shape),
                         {options_.bias_initializer, options_.bias_regularizer, options_.bias_constraint});
    }
    kernel_.build(*this, kernel);
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const Tensor product = einsum(equation_, {x, kernel_.value()});
    return options_.activation(bias_.defined() ? product + bias_ : product);
  }

  Lora* lora() override { return &kernel_; }

 private:
  std::string equation_;
  Shape output_shape_;
  EinsumDenseOptions options_;
  Lora kernel_;
  Weight bias_;
};

const Registration<EinsumDenseLayer> einsum_dense_registration{"EinsumDense"};

}  // namespace

EinsumDense::EinsumDense(std::string equation, const Shape& output_shape, const EinsumDenseOptions& options)
    : Layer(std::make_shared<EinsumDenseLayer>(std::move(equation), output_shape, options), options) {}

}  // namespace kerata
