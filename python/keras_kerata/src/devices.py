"""Where steps and eager operations run."""

from typing import Any

from keras_kerata import _native
from keras_kerata._native import Placement, Sharding

# The type and the number of replicas, and not a placement: asking for one again reconnects to a worker that was lost.
_default: tuple[str, int] | None = None
_sharding = Sharding.NONE
_SHARDINGS = {None: Sharding.NONE, "optimizer": Sharding.OPTIMIZER, "weights": Sharding.WEIGHTS}


def use(device: str = "auto", replicas: int = 0) -> None:
    """Sets where steps run outside `keras.device` and `DataParallel`, as `kerata --device --replicas` does."""
    global _default
    found = Placement.of_type(_native.resolve_devices(device), replicas)
    _default = found.type, found.replicas


def shard(what: str | None) -> None:
    """From now on each replica keeps only a part of the "optimizer"'s state, or of the "weights" too."""
    global _sharding
    if what not in _SHARDINGS:
        raise ValueError(f'Expected "optimizer", "weights" or None, found {what!r}.')
    _sharding = _SHARDINGS[what]


def default_placement() -> Placement:
    """What `use` has set. Otherwise the worker that the environment names, else the TPU, the GPUs or the CPU."""
    if _default is None:
        use()
    assert _default is not None
    return Placement.of_type(*_default).sharded(_sharding)


def current_placement() -> Placement:
    """Where a step runs: on the innermost `keras.device`, else on the distribution's mesh, else by default."""
    from keras.src.distribution import distribution_lib  # It imports this backend.

    if scope := Placement.current():
        return scope
    distribution = distribution_lib.distribution()
    if distribution is None:
        return default_placement()
    if not isinstance(distribution, distribution_lib.DataParallel):
        raise unsupported(distribution)
    return placement_of(distribution.device_mesh)


def unsupported(distribution: object) -> NotImplementedError:
    return NotImplementedError(
        f"Kerata does not support {type(distribution).__name__}. Use keras.distribution.DataParallel, and for a model "
        'that is larger than one device, keras_kerata.shard("weights").'
    )


def placement_of(mesh: Any) -> Placement:
    """A replica on each device of a `DeviceMesh`."""
    names = [str(name) for name in mesh.devices.flat]
    _meet_workers(names[0])
    return Placement.of_devices(names).sharded(_sharding)


def placement_named(name: str) -> Placement:
    """One device, such as "tpu:0", "gpu", "/job:worker/task:0/device:TPU:1" or the first of "grpc://HOST:PORT"."""
    if name.startswith("grpc://"):
        return Placement.of_type(name, 1)
    _meet_workers(name)
    return Placement(name)


def _meet_workers(name: str) -> None:
    """A name may mean a device of the default worker. The CPU, which Keras's data pipelines ask for, never does."""
    if _default is None and not name.lower().lstrip("/").startswith("cpu"):
        use()


def device_scope(device_name: str) -> _native.DeviceScope:
    if not isinstance(device_name, str):
        raise ValueError(f'Expected the name of a device, such as "cpu:0", found {device_name!r}.')
    return _native.DeviceScope(placement_named(device_name))
