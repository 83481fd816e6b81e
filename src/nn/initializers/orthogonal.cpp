#include <cmath>
#include <numeric>

#include "core/format.h"
#include "core/memory.h"
#include "kerata/initializers.h"
#include "nn/initializers/draws.h"

namespace kerata::initializers {
namespace {

// Modified Gram-Schmidt, which gives the Q of the QR decomposition whose R has a positive diagonal, as Keras takes.
void orthonormalize(std::vector<double>& vectors, std::int64_t length) {
  const auto dot = [&](const double* a, const double* b) { return std::transform_reduce(a, a + length, b, 0.0); };
  for (double* vector = vectors.data(); vector != vectors.data() + vectors.size(); vector += length) {
    for (const double* done = vectors.data(); done != vector; done += length) {
      const double overlap = dot(vector, done);
      for (std::int64_t i = 0; i < length; ++i) vector[i] -= overlap * done[i];
    }
    const double norm = std::sqrt(dot(vector, vector));
    for (std::int64_t i = 0; i < length; ++i) vector[i] /= norm;
  }
}

class OrthogonalInitializer : public RandomInitializer {
 public:
  explicit OrthogonalInitializer(const OrthogonalOptions& options = {})
      : RandomInitializer(options.seed), gain_(options.gain) {}

  void describe(Fields& fields) override {
    RandomInitializer::describe(fields);
    fields("gain", gain_);
  }

 private:
  Array draw(const Shape& shape, std::uint64_t seed) const override {
    if (shape.rank() < 2) reject("the Orthogonal initializer expected at least two axes, found the shape {}", shape);
    require_memory(shape.elements() * (sizeof(float) + sizeof(double)), "the Orthogonal initializer");
    const std::int64_t rows = shape.slice(0, shape.rank() - 1).elements(), columns = shape[-1];

    Array array = draw_normal(shape, seed, 0, 1);
    const std::span<float> values = array.mutable_values();
    std::vector<double> vectors(values.begin(), values.end());
    orthonormalize(vectors, std::max(rows, columns));
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        const std::int64_t place = row * columns + column;
        values[place] = gain_ * vectors[rows < columns ? place : column * rows + row];
      }
    }
    return array;
  }

  double gain_;
};

const Registration<OrthogonalInitializer> orthogonal_registration{"Orthogonal", "OrthogonalInitializer"};

}  // namespace

Orthogonal::Orthogonal(const OrthogonalOptions& options)
    : Initializer(std::make_shared<OrthogonalInitializer>(options)) {}

}  // namespace kerata::initializers
