// Passes what the C++ run-time library manages between this program and Kerata, whose compilers may differ.

#include <kerata/kerata.h>

#include <future>
#include <iostream>
#include <stdexcept>

namespace {

struct OwnError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Thrower : public kerata::Callback {
  void on_epoch_end(kerata::Progress& /*progress*/, kerata::Logs& /*logs*/) override {
    throw OwnError("through the library and back");
  }
};

}  // namespace

int main() {
  using namespace kerata;
  const auto [train, test] = datasets::mnist_5k();
  Model model = load_model("digits.keras");

  auto missing = std::async(std::launch::async, [] { return load_model("a name too long for a short string.keras"); });
  try {
    missing.get();
  } catch (const InputError& error) {
    std::cout << "caught: " << error.what() << '\n';
  }

  try {
    model.fit(test.x / 255, test.y, {.verbose = 0, .callbacks = {Thrower()}});
  } catch (const OwnError& error) {
    std::cout << "caught: " << error.what() << '\n';
  }

  const Predictor predictor(model);
  const Array images = test.x.slice(0, 3) / 255;
  auto scores = std::async(std::launch::async, [&] { return predictor.predict(images); });
  std::cout << "columns: " << scores.get().shape()[1] << '\n';
}
