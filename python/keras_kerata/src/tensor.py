"""The tensor, and the ways in which data becomes one."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import keras
import ml_dtypes
import numpy as np
from keras.src import tree
from keras.src.backend.common import KerasTensor, KerasVariable, standardize_dtype
from numpy.typing import ArrayLike, NDArray

from keras_kerata import _native, src

DTypeLike: TypeAlias = str | np.dtype[Any] | type | None
Axes: TypeAlias = int | Sequence[int] | None

_BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
_DTYPES = {name: np.dtype(name) for name in _native.dtype_names}
_NARROWED = {name: np.dtype(name.replace("64", "32")) for name in ("float64", "int64", "uint64")}
_HELD_AS = {np.dtype(name): dtype for name, dtype in (_DTYPES | _NARROWED).items()}


def _binary(name: str, reflected: bool = False) -> Callable[[Tensor, TensorLike], Tensor]:
    def method(self: Tensor, other: TensorLike) -> Any:
        if not isinstance(other, _OPERANDS):  # A KerasTensor among them, which then makes the operation symbolic.
            return NotImplemented
        op = getattr(src.ops.numpy, name)
        return op(other, self) if reflected else op(self, other)

    return method


def _both_ways(name: str) -> tuple[Callable[[Tensor, TensorLike], Tensor], Callable[[Tensor, TensorLike], Tensor]]:
    return _binary(name), _binary(name, reflected=True)


def _method(name: str) -> Callable[..., Tensor]:
    # `np.sum(x)` calls `x.sum(axis=None, dtype=None, out=None)`.
    def method(self: Tensor, *args: Any, **kwargs: Any) -> Any:
        given = {key: value for key, value in kwargs.items() if value is not None}
        x = self.astype(given.pop("dtype")) if "dtype" in given else self
        ddof = given.pop("ddof", 0)
        result = getattr(src.ops.numpy, name)(x, *args, **given)
        if not ddof:
            return result
        count = x.size // max(result.size, 1)
        return result * (count / (count - ddof) if count > ddof else math.nan) ** (0.5 if name == "std" else 1)

    return method


class Tensor(_native.TensorHandle):
    """An array on a device or, while a step is traced, a node of its graph. It never changes."""

    __array_priority__ = 100  # NumPy's operators leave `array + tensor` to the tensor.
    __hash__ = None  # type: ignore[assignment]

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("mod")
    __pow__, __rpow__ = _both_ways("power")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("left_shift")
    __rshift__, __rrshift__ = _both_ways("right_shift")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__, __ne__ = _binary("equal"), _binary("not_equal")  # type: ignore[assignment]
    __neg__, __pos__, __abs__, __invert__ = map(_method, ("negative", "copy", "absolute", "bitwise_not"))

    all, any, max, min, argmax, argmin = map(_method, ("all", "any", "max", "min", "argmax", "argmin"))
    sum, prod, mean, std, var, cumsum = map(_method, ("sum", "prod", "mean", "std", "var", "cumsum"))
    clip, round, dot, take, repeat, argsort = map(_method, ("clip", "round", "dot", "take", "repeat", "argsort"))
    copy, flatten, ravel, squeeze, swapaxes = map(_method, ("copy", "ravel", "ravel", "squeeze", "swapaxes"))

    def __divmod__(self, other: TensorLike) -> tuple[Tensor, Tensor]:
        return self // other, self % other

    def __round__(self, ndigits: int | None = None) -> Tensor:
        return self.round().astype("int32") if ndigits is None else self.round(ndigits)

    def astype(self, dtype: DTypeLike) -> Tensor:
        return convert_to_tensor(self, dtype)

    def reshape(self, *shape: Any, order: str = "C") -> Tensor:
        if order != "C":
            raise ValueError(f"a tensor is reshaped in the order 'C' alone, not {order!r}")
        return src.ops.numpy.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Tensor:
        return src.ops.numpy.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Tensor:
        return self.transpose()

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __getitem__(self, key: Any) -> Tensor:
        if isinstance(key, list) and any(item is None or isinstance(item, slice) for item in key):
            key = tuple(key)
        try:
            return src.ops.core.get_item(self, key if isinstance(key, tuple) else (key,))
        except _native.InputError as error:
            raise IndexError(str(error)) from None

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TypeError("a tensor never changes: use keras.ops.scatter_update, slice_update or where")

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a scalar tensor has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        # A slice at each place would compile a program for each.
        rows = range(len(self))
        return (self[row] for row in rows) if self.is_traced else map(borrow, self.numpy())

    def numpy(self) -> NDArray[Any]:
        """The values, which cannot be written. On the CPU they are not copied."""
        values = self._to_numpy()
        return values.view(_BFLOAT16) if self.dtype is _BFLOAT16 else values

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        values = self.numpy()
        return values.astype(dtype or values.dtype, copy=bool(copy))

    def __dlpack__(self, **options: Any) -> Any:
        return self._to_dlpack().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # The host.

    def __reduce__(self) -> tuple[Any, ...]:
        return keras.ops.convert_to_tensor, (self.numpy(),)

    def item(self, *index: Any) -> Any:
        return self.numpy().item(*index)

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu" or self.ndim > 0:
            raise TypeError(f"an index must be an integer scalar, not {self.dtype} of shape {self.shape}")
        return operator.index(self.item())

    def __repr__(self) -> str:
        try:
            values = np.array2string(self.numpy(), separator=", ", prefix="Tensor(")
        except _native.InputError:
            if not self.is_traced:
                raise
            return f"Tensor(traced, shape={self.shape}, dtype={self.dtype})"
        return f"Tensor({values}, dtype={self.dtype})"

    def __str__(self) -> str:
        return repr(self) if self.is_traced else str(self.numpy())

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification and self.ndim == 0 else str(self)


TensorLike: TypeAlias = Tensor | KerasVariable | ArrayLike | Sequence[Any]

_native.set_tensor_class(Tensor, tuple(_DTYPES.values()))
_OPERANDS = (Tensor, int, float, np.ndarray, np.generic, KerasVariable, list, tuple)


def held_as(dtype: DTypeLike) -> np.dtype[Any]:
    """The type of a tensor that is asked to have this one. As on JAX, 64 bits are narrowed to 32."""
    name = standardize_dtype(dtype)
    held = _DTYPES.get(name, _NARROWED.get(name))
    if held is None:
        raise _native.InputError(f"Kerata has no tensors of {name}; it has {', '.join(_DTYPES)}")
    return held


def _from_numpy(x: Any, dtype: DTypeLike, copy: bool) -> Tensor:
    given = np.asarray(x)
    if given.dtype.kind in "SU" or (given.dtype.kind == "O" and (dtype is None or given.ndim == 0)):
        raise TypeError(f"a tensor holds numbers or bools, but was given {x!r:.80}")
    if given.dtype.kind == "c":
        held_as(given.dtype)
    held = held_as(dtype) if dtype is not None else _HELD_AS.get(given.dtype) or held_as(given.dtype)
    with np.errstate(over="ignore"):
        values = np.asarray(given, held, order="C")
    is_narrowed = given.dtype.kind in "iu" and held.kind in "iu" and held.itemsize < given.dtype.itemsize
    if is_narrowed and (dtype is None or standardize_dtype(dtype) in _NARROWED) and (values != given).any():
        raise _native.InputError(f"{given[values != given][0]} does not fit in {held}, to which 64 bits are narrowed")
    is_bfloat16 = held is _BFLOAT16
    return _native.from_host(values.view(np.uint16) if is_bfloat16 else values, copy, is_bfloat16)


def _holds_tensor(items: Sequence[Any]) -> bool:
    return any(isinstance(leaf, Tensor | KerasVariable) for leaf in tree.flatten(items))


def convert_to_tensor(
    x: TensorLike, dtype: DTypeLike = None, sparse: bool | None = None, ragged: bool | None = None
) -> Tensor:
    if sparse or ragged:
        raise ValueError(f"`{'sparse' if sparse else 'ragged'}=True` is not supported: Kerata's tensors are dense")
    if isinstance(x, KerasVariable):
        x = x.value
    elif isinstance(x, list | tuple) and _holds_tensor(x):
        x = src.ops.numpy.stack(x)
    if isinstance(x, Tensor):
        return x if dtype is None or (held := held_as(dtype)) is x.dtype else src.ops.core.convert(x, held.name)
    if isinstance(x, KerasTensor):
        raise ValueError("a KerasTensor has no values: pass it to a layer or to a function of keras.ops")
    return _from_numpy(x.toarray() if hasattr(x, "toarray") else x, dtype, copy=True)


def borrow(x: ArrayLike) -> Tensor:
    """A tensor that reads the array in place, if its type and layout allow. The array must not change meanwhile."""
    return _from_numpy(x, None, copy=False)


def from_dlpack(x: object) -> Tensor:
    """A tensor that shares the memory of another framework's array on the CPU, which must then not change."""
    return _native.from_host(x, False, False)
