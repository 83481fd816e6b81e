#pragma once

#include <filesystem>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kerata/callback.h"
#include "kerata/dataset.h"
#include "kerata/layer.h"
#include "kerata/metric.h"
#include "kerata/optimizer.h"
#include "kerata/step.h"
#include "kerata/strategy.h"

namespace kerata {

/// One loss for every output, or a list with one each. An output with an empty `Loss` is not trained on.
struct Losses : std::vector<Loss> {
  Losses() = default;
  template <std::convertible_to<Loss> One>
  Losses(One loss) : std::vector<Loss>(1, Loss(std::move(loss))) {}
  Losses(std::initializer_list<Loss> losses) : std::vector<Loss>(losses) {}
};

/// The arguments of `Model::compile`. An optimizer, a loss or a metric may be given by its Keras name.
struct CompileOptions {
  Optimizer optimizer = "rmsprop";
  Losses loss{};
  std::vector<double> loss_weights{};      ///< One an output.
  std::vector<Metric> metrics{};           ///< Each is for every output, unless made with `for_output`.
  std::vector<Metric> weighted_metrics{};  ///< Metrics that count `sample_weight` and `class_weight`.
  /// Take the place of the usual steps of `fit`, and of validation and `evaluate`. The data then need not fit the
  /// model's inputs. Each is traced again in each call of those, and is not saved with the model.
  StepFunction train_step{};
  StepFunction test_step{};
};

/// Arrays, as `{x, y}` or `{x, y, sample_weight}`, or a batched `Dataset`.
struct ValidationData {
  ValidationData() = default;
  ValidationData(Arrays x, Arrays y, Array sample_weight = {})
      : dataset(Dataset::from_arrays(std::move(x), std::move(y), std::move(sample_weight))), needs_batching(true) {}
  ValidationData(Dataset batches) : dataset(std::move(batches)) {}

  std::optional<Dataset> dataset;
  bool needs_batching = false;
};

/// `verbose` is Keras's: 0 prints nothing, 2 a line an epoch, and 1 a progress bar, or that line where standard error
/// is no terminal.
struct FitOptions {
  std::optional<std::int64_t> batch_size{};  ///< The global batch; 32 by default. A `Dataset` brings its own.
  std::int64_t epochs = 1;                   ///< The run ends before this epoch, counted from 0.
  int verbose = 1;
  std::vector<CallbackRef> callbacks{};           ///< Temporaries, or named ones that can be read afterwards.
  double validation_split = 0;                    ///< This share of the rows, from the end, before any shuffling.
  ValidationData validation_data{};               ///< Takes the place of `validation_split`.
  bool shuffle = true;                            ///< For arrays; a `Dataset` shuffles itself.
  std::map<std::int64_t, double> class_weight{};  ///< By label; others weigh 1. Not with `sample_weight`.
  Array sample_weight{};                          ///< One a row, for arrays.
  std::int64_t initial_epoch = 0;                 ///< The number of the first epoch.
  /// By default a pass over the data. With this, each epoch goes on where the last stopped, into the next pass if need
  /// be. An endless `Dataset` needs it.
  std::optional<std::int64_t> steps_per_epoch{};
  std::optional<std::int64_t> validation_steps{};       ///< At most so many batches; an endless `Dataset` needs it.
  std::optional<std::int64_t> validation_batch_size{};  ///< For arrays; by default that of training.
};

struct EvaluateOptions {
  std::optional<std::int64_t> batch_size{};  ///< The global batch; by default a `Dataset`'s own, or 32.
  int verbose = 1;                           ///< As in `FitOptions`.
  Array sample_weight{};                     ///< One a row, for arrays.
  std::optional<std::int64_t> steps{};       ///< At most so many batches; an endless `Dataset` needs it.
};

struct PredictOptions {
  std::int64_t batch_size = 32;
};

/// How many steps a model has compiled, leaving out those that the disk cache held, and how long all took.
struct Compilations {
  int count = 0;
  double seconds = 0;
};

/// For `Model::compile_for`.
struct TargetOptions {
  std::int64_t batch_size = 32;  ///< The global batch.
  /// If not empty, the StableHLO is written here.
  std::filesystem::path emit{};
  Sharding sharding = Sharding::None;
};

/// What a compiler says of one training step on one core.
struct StepCost {
  int replicas = 1;
  double compile_seconds = 0;
  double flops = 0;
  double bytes_accessed = 0;
  std::uint64_t peak_memory_bytes = 0;
  std::uint64_t argument_bytes = 0;   ///< The part of the peak that is the state and the batch.
  std::uint64_t temporary_bytes = 0;  ///< The part that is activations and gradients.
};

/// For `Model::export_onnx`.
struct OnnxOptions {
  /// The shape of a row of each input, to fix sizes that the model leaves open. A `kAnySize` stays open.
  Shapes input_shapes{};
  /// From 18 to 23. By default the lowest that has an operator for each of the model's composites.
  int opset = 0;
};

struct ModelOptions {
  std::string name{};
};

class ModelImpl;

/// A graph of layers that can be trained, and is a layer itself. Copies are the same model.
/// Use a model from one thread at a time.
class Model : public Layer {
 public:
  /// One symbol or several.
  struct Ends : Symbols {
    Ends(const Tensor& symbol) : Symbols(1, symbol) {}
    Ends(std::initializer_list<Symbol> symbols) : Symbols(symbols) {}
    template <std::derived_from<Tensor> Item>
    Ends(const std::vector<Item>& symbols) : Symbols(symbols.begin(), symbols.end()) {}
  };

  /// No model at all, to be assigned later.
  Model() = default;
  /// The functional form: the layers that lead from `inputs`, which come from `Input`, to `outputs`.
  Model(const Ends& inputs, const Ends& outputs, const ModelOptions& options = {});
  /// The model that `layer` is, if it is one.
  static std::optional<Model> from_layer(const Layer& layer);

  /// Sets the optimizer, the losses and the metrics, in place of any earlier ones, and leaves the weights as they are.
  /// The step itself is compiled when it first runs.
  void compile(const CompileOptions& options);
  /// What `compile` was given, if it has been called.
  const std::optional<CompileOptions>& compile_options() const;
  /// The one that `compile` was given. Throws before that.
  Optimizer optimizer() const;

  /// Trains the compiled model on the rows of `x` and `y`, each one array or a list, and gives each epoch's logs. `y`
  /// is `{}` if the layers add the whole loss. A further call goes on from the weights and the optimizer's state.
  /// Throws an `InputError` for data that does not fit the model, and an `Error` if the loss turns NaN or infinite,
  /// unless `TerminateOnNaN` is given.
  History fit(const Arrays& x, const Arrays& y, const FitOptions& options = {});
  /// The same, in the order that the `Dataset` gives. One that is not batched yet gets batches of `batch_size`.
  History fit(const Dataset& batches, const FitOptions& options = {});
  /// The loss and the metrics of the compiled model over all the rows, by name, with the layers in inference mode.
  Logs evaluate(const Arrays& x, const Arrays& y, const EvaluateOptions& options = {});
  Logs evaluate(const Dataset& batches, const EvaluateOptions& options = {});
  /// The output for each row, in order, with the layers in inference mode. The first axis of `x` counts the rows, even
  /// if there is only one. The model need not be compiled, and must have one output.
  Array predict(const Arrays& x, const PredictOptions& options = {});
  Array predict(const Dataset& batches);
  /// The same, for a model with any number of outputs.
  Arrays predict_all(const Arrays& x, const PredictOptions& options = {});
  Arrays predict_all(const Dataset& batches);

  /// Moves the model to the strategy's replicas, before or after `compile`.
  Model& to(const Strategy& strategy);
  /// Where it runs: as `to` has set it, or else as the scope in which it was made, or else "/CPU:0".
  const Placement& placement() const;
  /// By default `BF16` if a layer has the policy "mixed_bfloat16", else `F32`.
  Precision precision() const;
  /// For later calls of `fit`, `evaluate` and `predict`, whatever the layers' policies are.
  Model& set_precision(Precision precision);
  Compilations compilations() const;
  /// Compiles the training step, with the batch as an argument, for a machine that need not be here, such as
  /// "tpu:v5e:2x4", "gpu:h100" or "gpu:h100:8".
  StepCost compile_for(std::string_view target, const TargetOptions& options = {});

  /// Writes the table of layers, to standard output by default.
  void summary() const;
  void summary(std::ostream& out) const;

  /// In Keras's order. A functional model lists its inputs' layers too.
  std::vector<Layer> layers() const;
  /// One of `layers()`. Throws, and lists the names, if there is no such one.
  Layer get_layer(std::string_view name) const;
  /// These are empty while a `Sequential` does not know its input's shape.
  const Symbols& inputs() const;
  const Symbols& outputs() const;
  /// Their keys, if the model's file has them in a dict, or else their layers' names, with a number if one comes again.
  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;
  /// The uses of the layers, inputs included, in the order they run.
  std::vector<const Connection*> connections() const;

  /// Writes a `.keras` file, atomically: the architecture, the weights, the compile settings and the optimizer's state.
  void save(const std::filesystem::path& path) const;
  /// Writes a `.weights.h5` file, atomically.
  void save_weights(const std::filesystem::path& path) const;
  /// Reads the weights of a `.weights.h5`, `.keras` or `.h5` file. Changes nothing unless all of them fit.
  void load_weights(const std::filesystem::path& path);
  /// Writes the model's predictions as an ONNX file, atomically, for any number of rows. Throws an `InputError` that
  /// names an op with no counterpart.
  void export_onnx(const std::filesystem::path& path, const OnnxOptions& options = {}) const;
  /// The architecture, as Keras's `to_json` gives it.
  std::string to_json() const;

 protected:
  Model(std::shared_ptr<ModelImpl> impl, const ModelOptions& options);
  ModelImpl& model() const;
};

/// A model in which each layer feeds the next. With no `Input` and no `input_shape`, the first data builds it.
class Sequential : public Model {
 public:
  /// A layer, or the `Input` that comes first.
  struct Item {
    Item(Layer layer) : layer(std::move(layer)) {}
    Item(const Symbol& input) : input(input) {}

    Layer layer;
    std::optional<Symbol> input;
  };

  Sequential() : Sequential(std::vector<Item>()) {}
  Sequential(std::initializer_list<Item> items, const ModelOptions& options = {})
      : Sequential(std::vector<Item>(items), options) {}
  explicit Sequential(const std::vector<Item>& items, const ModelOptions& options = {});

  /// Puts a layer at the end. An `Input` must come first.
  void add(const Item& item);
};

/// Reads a `.keras` file, a legacy `.h5` model or a JSON architecture. Nothing in a file is ever executed.
Model load_model(const std::filesystem::path& path);
/// Makes a model with fresh weights from what `to_json` gave, here or in Keras.
Model model_from_json(std::string_view json);

}  // namespace kerata
