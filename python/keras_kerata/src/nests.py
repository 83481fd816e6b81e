"""Between Python's nested structures and the flat lists of tensors that the library takes."""

from collections.abc import Sequence
from typing import Any

from keras.src import tree
from keras.src.backend.common import get_keras_mask, set_keras_mask

from keras_kerata.src.tensor import Tensor, convert_to_tensor


class Nest:
    """The tensors in a structure, then their Keras masks, and the way to put others in their places."""

    def __init__(self, structure: Any, masks: bool = True) -> None:
        self._structure = structure
        self._leaves: list[Any] = tree.flatten(structure)
        self._places = [place for place, leaf in enumerate(self._leaves) if isinstance(leaf, Tensor)]
        found = {place: get_keras_mask(self._leaves[place]) for place in self._places} if masks else {}
        self._masks = {place: convert_to_tensor(mask) for place, mask in found.items() if mask is not None}
        self.tensors: list[Tensor] = [self._leaves[place] for place in self._places] + list(self._masks.values())

    @classmethod
    def of_values(cls, structure: Any) -> "Nest":
        """With every leaf but None made a tensor, and no masks."""
        return cls(tree.map_structure(convert_to_tensor, structure, none_is_leaf=False), masks=False)

    def rebuild(self, tensors: Sequence[Tensor]) -> Any:
        leaves, count = list(self._leaves), len(self._places)
        for place, tensor in zip(self._places, tensors[:count], strict=True):
            leaves[place] = tensor
        for place, mask in zip(self._masks, tensors[count:], strict=True):
            set_keras_mask(leaves[place], mask)
        return tree.pack_sequence_as(self._structure, leaves)


def operands(structure: Any) -> list[Tensor | float]:
    """Every leaf but None, as a tensor or as a number, which is weak."""
    leaves = (leaf for leaf in tree.flatten(structure) if leaf is not None)
    return [leaf if type(leaf) in (bool, int, float) else convert_to_tensor(leaf) for leaf in leaves]
