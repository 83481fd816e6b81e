import signal

import pytest

import keras_kerata

keras_kerata.use()
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell has its background jobs ignore it.


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes long, or needs another framework or a download")


@pytest.fixture(autouse=True)
def fresh_keras():
    import keras

    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(0)
