from keras_kerata import _native


def device_scope(device_name: str) -> _native.DeviceScope:
    return _native.DeviceScope(_native.Placement("/" + device_name.upper()))
