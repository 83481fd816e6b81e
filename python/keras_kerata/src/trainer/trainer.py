"""The methods of `keras.Model` that a backend supplies."""

import importlib
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
from keras.src import callbacks as keras_callbacks
from keras.src import optimizers, tree
from keras.src.backend import config
from keras.src.trainers.data_adapters.array_slicing import train_validation_split
from keras.src.trainers.data_adapters.data_adapter_utils import class_weight_to_sample_weights, unpack_x_y_sample_weight
from keras.src.trainers.trainer import BaseTrainer
from keras.src.utils import traceback_utils
from keras.src.utils.python_utils import pythonify_logs

from keras_kerata import _native
from keras_kerata.src.devices import current_placement
from keras_kerata.src.generation import CompiledGeneration
from keras_kerata.src.gradients import differentiated
from keras_kerata.src.trainer.feed import Feed
from keras_kerata.src.trainer.fitting import Run, keeper_among, run_epochs
from keras_kerata.src.trainer.function import StepFunction
from keras_kerata.src.trainer.loop import joined, run_epoch
from keras_kerata.src.trainer.modes import PREDICT, TEST, TRAIN, Mode
from keras_kerata.src.trainer.windows import Window, leaves_of

P = ParamSpec("P")
R = TypeVar("R")


def _short_traceback(method: Callable[P, R]) -> Callable[P, R]:
    return cast(Callable[P, R], traceback_utils.filter_traceback(method))


class Trainer(CompiledGeneration, BaseTrainer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        # That part of Keras imports its models, which derive from this class.
        importlib.import_module("keras_kerata.src.exporting").take_over_onnx()
        self.train_function: StepFunction | None = None
        self.test_function: StepFunction | None = None
        self.predict_function: StepFunction | None = None

    def train_step(self, data: Any) -> Any:
        x, y, sample_weight = unpack_x_y_sample_weight(data)

        def scaled_loss() -> tuple[Any, Any]:
            y_pred = self._forward(x, training=True)
            loss = self._compute_loss(x, y, y_pred, sample_weight, training=True)
            return self.optimizer.scale_loss(loss) if self.optimizer else loss, (loss, y_pred)

        if variables := self.trainable_variables:
            (_, (loss, y_pred)), gradients = differentiated(scaled_loss, variables, has_aux=True, must_depend=False)
            self.optimizer.apply(gradients, variables)
        else:
            _, (loss, y_pred) = scaled_loss()
        return self._update_metrics(loss, x, y, y_pred, sample_weight)

    def test_step(self, data: Any) -> Any:
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        y_pred = self._forward(x, training=False)
        loss = self._compute_loss(x, y, y_pred, sample_weight, training=False)
        return self._update_metrics(loss, x, y, y_pred, sample_weight)

    def predict_step(self, data: Any) -> Any:
        return self._forward(unpack_x_y_sample_weight(data)[0], training=False)

    def make_train_function(self, force: bool = False) -> StepFunction:
        return self._function(TRAIN, force)

    def make_test_function(self, force: bool = False) -> StepFunction:
        return self._function(TEST, force)

    def make_predict_function(self, force: bool = False) -> StepFunction:
        return self._function(PREDICT, force)

    @_short_traceback
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool | str = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | list[int] = 1,
    ) -> Any:
        self._assert_compile_called("fit")
        if 0 < (config.max_epochs() or 0) < epochs:
            epochs = config.max_epochs()
            warnings.warn(f"Limiting epochs to {epochs}", stacklevel=3)
        if validation_split and validation_data is None:
            (x, y, sample_weight), validation_data = train_validation_split((x, y, sample_weight), validation_split)
        options = {"shuffle": shuffle, "class_weight": class_weight, "read_often": True}
        run = Run(self, self._feed(x, y, sample_weight, batch_size, steps_per_epoch, **options), None, epochs)
        held_out = dict(zip(("x", "y", "sample_weight"), unpack_x_y_sample_weight(validation_data), strict=True))
        held_out |= {"batch_size": validation_batch_size or batch_size, "steps": validation_steps}
        if validation_data is not None:
            # On the host, rows that come in order are read where they are.
            run.validation = self._feed(**held_out, read_often=not _native.is_host(current_placement()))
        keeper = keeper_among(callbacks)

        def validate(epoch: int) -> Any:
            if run.validation is None or not self._should_eval(epoch, validation_freq):
                return {}
            keeper.before_validation()
            # Through `evaluate`, which a model may override, and with the names that such models know.
            self._eval_epoch_iterator: Feed | None = run.validation
            try:
                return self.evaluate(
                    **held_out, callbacks=run.callbacks, return_dict=True, _use_cached_eval_dataset=True
                )
            finally:
                self._eval_epoch_iterator = None

        with keeper.keeping(run):
            run.callbacks = self._begin(TRAIN, run.feed, callbacks, verbose, epochs)
            run.progress.epoch = self._initial_epoch or initial_epoch
            keeper.resume()
            try:
                run_epochs(run, keeper, validate)
            finally:
                if isinstance(self.optimizer, optimizers.Optimizer) and self.optimizer.built and epochs > 0:
                    self.optimizer.finalize_variable_values(self.trainable_weights)
            run.callbacks.on_train_end(run.progress.epoch_logs)
        return self.history

    @_short_traceback
    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        **kwargs: Any,
    ) -> Any:
        self._assert_compile_called("evaluate")
        validation = self._eval_epoch_iterator if kwargs.pop("_use_cached_eval_dataset", False) else None
        if kwargs:
            raise ValueError(f"Arguments not recognized: {kwargs}")
        feed = validation or self._feed(x, y, sample_weight, batch_size, steps)
        keeper = keeper_among(callbacks if validation else None)
        callbacks = self._begin(TEST, feed, callbacks, verbose)
        self.reset_metrics()
        feed.begin_epoch()
        logs = {}
        for outputs in run_epoch(self, TEST, feed, callbacks):
            logs = outputs[-1]
            keeper.while_validating()
        logs = pythonify_logs(self._get_metrics_result_or_logs(logs))
        callbacks.on_test_end(logs)
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    @_short_traceback
    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> Any:
        feed = self._feed(x, None, None, batch_size, steps)
        callbacks = self._begin(PREDICT, feed, callbacks, verbose)
        feed.begin_epoch()
        outputs = [batch for execution in run_epoch(self, PREDICT, feed, callbacks) for batch in execution]
        if not outputs:
            raise ValueError("The dataset is empty.")
        callbacks.on_predict_end()
        return joined(outputs)

    def train_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, class_weight: Any = None, return_dict: bool = False
    ) -> Any:
        if class_weight is not None:
            if sample_weight is not None:
                raise ValueError("Arguments `sample_weight` and `class_weight` cannot be specified at the same time.")
            sample_weight = class_weight_to_sample_weights(y, class_weight)
        return self._logs_of_batch(TRAIN, (x, y, sample_weight), return_dict)

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        return self._logs_of_batch(TEST, (x, y, sample_weight), return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        return tree.map_structure(np.array, self.make_predict_function()((x,)))

    def _forward(self, x: Any, training: bool) -> Any:
        return self(x, training=training) if self._call_has_training_arg else self(x)

    def _update_metrics(self, loss: Any, x: Any, y: Any, y_pred: Any, sample_weight: Any) -> Any:
        self._loss_tracker.update_state(loss, sample_weight=leaves_of(x)[0].shape[0])
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def _function(self, mode: Mode, force: bool) -> StepFunction:
        function: StepFunction | None = getattr(self, f"{mode.name}_function")
        if function is None or force:
            function = StepFunction(self, mode)
            setattr(self, f"{mode.name}_function", function)
        return function

    def _feed(
        self, x: Any, y: Any, sample_weight: Any, batch_size: int | None, steps: int | None, **options: Any
    ) -> Feed:
        if batch_size is not None and batch_size < 0:
            raise ValueError(f"`batch_size` must be at least 1, not {batch_size}")
        options |= {"y": y, "sample_weight": sample_weight, "batch_size": batch_size, "steps_per_epoch": steps}
        return Feed(x, steps_per_execution=self.steps_per_execution, **options)

    def _build_for(self, mode: Mode, first_batch: Callable[[], Window]) -> None:
        """Makes the weights and the optimizer's. The loss and the metrics build as the step is traced."""
        model, metrics, loss, optimizer = self._get_unbuilt_components()
        # Reading a batch can move a stream's shuffling on, so it is read whenever Keras on JAX reads one.
        window = first_batch() if model or metrics or loss else None
        # A layer that is never called stays unbuilt, so this is tried only before the first step.
        if window and model and getattr(self, f"{mode.name}_function") is None:
            self._build_all_for(window)
        elif optimizer and mode is TRAIN:
            self.optimizer.build(self.trainable_variables)

    def _build_all_for(self, window: Window) -> None:
        if type(self).call.__module__ != "keras.src.models.model":  # A model with steps of its own may lack a `call`.
            self._symbolic_build(data_batch=window.batch())
            self._clear_losses()

    def _begin(self, mode: Mode, feed: Feed, callbacks: Any, verbose: int | str, epochs: int = 1) -> Any:
        """Readies the model and the feed, and gives the callbacks, which have been told."""
        if mode is not PREDICT:
            self._build_for(mode, lambda: feed.first_batch().window())
        elif not all(layer.built for layer in self._flatten_layers()):
            feed.first_batch()  # As above. The layers build as the step is traced.
        feed.rewind()
        if not isinstance(callbacks, keras_callbacks.CallbackList):
            options = {"add_history": mode is TRAIN, "add_progbar": verbose != 0, "verbose": verbose}
            callbacks = keras_callbacks.CallbackList(callbacks, model=self, epochs=epochs, steps=feed.steps, **options)
        setattr(self, mode.stop_flag, False)
        getattr(callbacks, f"on_{mode.name}_begin")()
        return callbacks

    def _logs_of_batch(self, mode: Mode, data: Any, return_dict: bool) -> Any:
        self._assert_compile_called(f"{mode.name}_on_batch")
        if getattr(self, f"{mode.name}_function") is None:
            self._build_for(mode, lambda: Window.of(data))
        self.reset_metrics()
        logs = pythonify_logs(getattr(self, f"make_{mode.name}_function")()(data))
        return logs if return_dict else self._flatten_metrics_in_order(logs)
