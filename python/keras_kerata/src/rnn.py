"""The loops of recurrent layers. Keras's own cells become one fused op, and any other a scan."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from keras.src import tree

from keras_kerata.src.operation import operation_named
from keras_kerata.src.ops import numpy as np
from keras_kerata.src.ops.control import scan
from keras_kerata.src.tensor import Tensor, TensorLike, convert_to_tensor

Activation = Callable[[Tensor], Tensor]
Step = Callable[[Any, Any], tuple[Any, Any]]
# The last output, the outputs and the last states.
Outcome = tuple[Any, Any, Any]


@operation_named("kerata.recurrence")
def _recurrence(
    x: TensorLike,
    kernel: TensorLike,
    recurrent_kernel: TensorLike,
    states: Sequence[TensorLike],
    cell: str,
    bias: TensorLike | None = None,
    mask: TensorLike | None = None,
    input_factors: Any = None,
    state_factors: Any = None,
    go_backwards: bool = False,
    return_sequences: bool = False,
    zero_output_for_mask: bool = False,
) -> Sequence[Tensor]: ...


def _fused(*operands: Any, **options: Any) -> Outcome:
    output, *states = _recurrence(*operands, **options)
    return (output[:, -1], output, states) if options["return_sequences"] else (output, output[:, None], states)


def _are_standard(activation: Activation, gate: Activation | None = None) -> bool:
    from keras.src import activations

    return activation is activations.tanh and gate in (None, activations.sigmoid)


def _expect_fusable(mask: TensorLike | None, activation: Activation, gate: Activation) -> None:
    # Keras tells only `rnn` what a masked step should give, and calls that when this is raised.
    if mask is not None or not _are_standard(activation, gate):
        raise NotImplementedError


def lstm(
    inputs: TensorLike,
    initial_state_h: TensorLike,
    initial_state_c: TensorLike,
    mask: TensorLike | None,
    kernel: TensorLike,
    recurrent_kernel: TensorLike,
    bias: TensorLike | None,
    activation: Activation,
    recurrent_activation: Activation,
    return_sequences: bool = False,
    go_backwards: bool = False,
    unroll: bool = False,
) -> Outcome:
    _expect_fusable(mask, activation, recurrent_activation)
    operands = inputs, kernel, recurrent_kernel, [initial_state_h, initial_state_c], "lstm", bias
    return _fused(*operands, return_sequences=return_sequences, go_backwards=go_backwards)


def gru(
    inputs: TensorLike,
    initial_state: TensorLike,
    mask: TensorLike | None,
    kernel: TensorLike,
    recurrent_kernel: TensorLike,
    bias: TensorLike | None,
    activation: Activation,
    recurrent_activation: Activation,
    return_sequences: bool = False,
    go_backwards: bool = False,
    unroll: bool = False,
    reset_after: bool = True,
) -> Outcome:
    _expect_fusable(mask, activation, recurrent_activation)
    operands = inputs, kernel, recurrent_kernel, [initial_state], "gru_reset_after" if reset_after else "gru", bias
    return _fused(*operands, return_sequences=return_sequences, go_backwards=go_backwards)


def bidirectional_lstm(*args: Any, **kwargs: Any) -> NoReturn:
    """Each direction is a fused loop of its own, which Keras asks for when this declines."""
    raise NotImplementedError


bidirectional_gru = bidirectional_lstm


def _standard_cell(step: Step, inputs: Any, states: Sequence[Any]) -> dict[str, Any] | None:
    """The arguments of the fused op, if `step` only calls one of Keras's cells, with tanh and sigmoid."""
    from keras.src.layers import GRUCell, LSTMCell, SimpleRNNCell

    if getattr(step, "__qualname__", None) != "RNN.inner_loop.<locals>.step":
        return None
    captured = inspect.getclosurevars(step).nonlocals
    cell, training = captured["self"].cell, captured["cell_kwargs"].get("training")
    name = {SimpleRNNCell: "simple_rnn", LSTMCell: "lstm", GRUCell: "gru"}.get(type(cell))
    if name is None or not _are_standard(cell.activation, getattr(cell, "recurrent_activation", None)):
        return None
    if inputs.ndim != 3 or 1 in (cell.dropout, cell.recurrent_dropout):
        return None
    return {
        "x": inputs,
        "kernel": cell.kernel,
        "recurrent_kernel": cell.recurrent_kernel,
        "states": states,
        "cell": "gru_reset_after" if name == "gru" and cell.reset_after else name,
        "bias": cell.bias,
        "input_factors": cell.get_dropout_mask(inputs[:, 0]) if training else None,
        "state_factors": cell.get_recurrent_dropout_mask(states[0]) if training else None,
    }


def _swap_batch_and_steps(sequences: Any) -> Any:
    return tree.map_structure(lambda x: np.swapaxes(x, 0, 1), sequences)


def _where_rows(counts: Tensor, new: Any, old: Any) -> Any:
    def choose(a: Tensor, b: Tensor) -> Tensor:
        return np.where(np.reshape(counts, counts.shape + (1,) * (a.ndim - 1)), a, b)

    return tree.pack_sequence_as(old, list(map(choose, tree.flatten(new), tree.flatten(old))))


def _scanned(
    step: Step, inputs: Any, states: Any, mask: Tensor | None, backwards: bool, zero_if_masked: bool
) -> tuple[Any, Any]:
    def body(states: Any, now: Any) -> tuple[Any, Any]:
        x, counts = now
        output, new_states = step(x, states)
        if counts is None:
            return tree.pack_sequence_as(states, tree.flatten(new_states)), output
        # As on JAX, the output before is taken to be the first state, of the last cell if they are stacked.
        before = states[-1][0] if tree.is_nested(states[0]) else states[0]
        skipped = tree.map_structure(np.zeros_like, output) if zero_if_masked else before
        return _where_rows(counts, new_states, states), _where_rows(counts, output, skipped)

    states, outputs = scan(body, states, (inputs, mask), reverse=backwards)
    return (tree.map_structure(lambda x: np.flip(x, 0), outputs) if backwards else outputs), states


def _unrolled(step: Step, inputs: Any, states: Any, mask: Tensor | None, backwards: bool) -> tuple[Any, Any]:
    """As on JAX, a masked step repeats the output before it, or gives zeros if there is none."""
    outputs: list[Any] = []
    for time in range(tree.flatten(inputs)[0].shape[0])[:: -1 if backwards else 1]:
        output, new_states = step(tree.pack_sequence_as(inputs, [x[time] for x in tree.flatten(inputs)]), states)
        if mask is not None:
            before = outputs[-1] if outputs else tree.map_structure(np.zeros_like, output)
            output, new_states = _where_rows(mask[time], output, before), _where_rows(mask[time], new_states, states)
        outputs.append(output)
        states = new_states
    return tree.map_structure(lambda *each: np.stack(each), *outputs), states


def rnn(
    step_function: Step,
    inputs: Any,
    initial_states: Any,
    go_backwards: bool = False,
    mask: TensorLike | None = None,
    constants: Sequence[Any] | None = None,
    unroll: bool = False,
    input_length: int | None = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
    return_all_outputs: bool = True,
) -> Outcome:
    inputs = tree.map_structure(convert_to_tensor, inputs)
    counts = None if mask is None else convert_to_tensor(mask, "bool")
    if counts is not None:
        counts = np.any(counts, tuple(range(2, counts.ndim)))
    if not (unroll and mask is not None) and (arguments := _standard_cell(step_function, inputs, initial_states)):
        options = {"mask": counts, "go_backwards": go_backwards, "zero_output_for_mask": zero_output_for_mask}
        return _fused(**arguments, **options, return_sequences=return_all_outputs)

    def step(x: Any, states: Any) -> tuple[Any, Any]:
        return step_function(x, (*states, *constants) if constants else states)

    if not time_major:
        inputs, counts = _swap_batch_and_steps(inputs), None if counts is None else _swap_batch_and_steps(counts)
    if unroll:
        outputs, states = _unrolled(step, inputs, initial_states, counts, go_backwards)
    else:
        outputs, states = _scanned(step, inputs, initial_states, counts, go_backwards, zero_output_for_mask)
    last = tree.map_structure(lambda x: x[-1], outputs)
    if not return_all_outputs:
        outputs = tree.map_structure(lambda x: x[None], last)
    return last, outputs if time_major else _swap_batch_and_steps(outputs), states
