"""What `keras.distribution` asks of a backend."""

from typing import Any

from keras_kerata._native import InputError, Placement, split_rows
from keras_kerata.src import devices
from keras_kerata.src.tensor import Tensor, TensorLike, convert_to_tensor


def list_devices(device_type: str | None = None) -> list[str]:
    """The default devices, or all of a type ("cpu", "xla-cpu", "gpu", "tpu" or "grpc://HOST:PORT")."""
    try:
        found = Placement.of_type(devices.placement_named(device_type).type) if device_type else None
    except InputError as error:
        raise RuntimeError(str(error)) from None  # As on JAX, where programs catch it to try another type.
    return [name.lower().removeprefix("/") for name in (found or devices.default_placement()).names]


def get_device_count(device_type: str | None = None) -> int:
    return len(list_devices(device_type))


def distribute_tensor(tensor: TensorLike, layout: Any) -> Tensor:
    """In a step, a layout that splits the first axis gives each replica only its rows. No layout changes a value."""
    x = convert_to_tensor(tensor)
    return split_rows(x) if any(layout.axes[:1]) else x


def initialize(job_addresses: str | None, num_processes: int | None, process_id: int | None) -> None:
    if (num_processes or 1) > 1 or process_id or "," in (job_addresses or ""):
        raise NotImplementedError(
            "Kerata does not support keras.distribution.initialize with several processes. "
            "One process drives all the devices of one host, or of a worker that `kerata serve` runs."
        )


def num_processes() -> int:
    return 1


def process_id() -> int:
    return 0


def activate_dtensor_promotion() -> None:
    """Keras calls this when it is given any distribution but DataParallel, and so before a large model is built."""
    from keras.src.distribution import distribution_lib  # It imports this module.

    distribution = distribution_lib.distribution()
    if isinstance(distribution, distribution_lib.ModelParallel):
        distribution_lib.set_distribution(None)
        raise devices.unsupported(distribution)


def _to_backend_mesh(device_mesh: Any) -> Placement:
    return devices.placement_of(device_mesh)


def _to_backend_layout(tensor_layout: Any) -> Any:
    return tensor_layout
