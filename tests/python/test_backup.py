import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import warnings
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import callbacks, layers, ops
from programs import floats

import keras_kerata
from keras_kerata import BackupAndRestore
from keras_kerata.backup import files

X, Y = floats(44, 4), floats(44, 1)
RESUMABLE = [sys.executable, str(Path(__file__).with_name("resumable.py"))]
pytestmark = pytest.mark.filterwarnings("error:.*(other batches|cannot hold)")


def regressor(units=6, activation="tanh"):
    noise = layers.Lambda(lambda x: x + keras.random.normal((units,)))
    model = keras.Sequential([keras.Input((4,)), layers.Dense(units, activation), noise, layers.Dropout(0.3)])
    model.add(layers.Dense(1))
    model.compile(keras.optimizers.Adam(0.1), "mse", metrics=["mae"])
    return model


@pytest.fixture
def kept(monkeypatch):
    monkeypatch.setattr(files, "KEPT", 1000)


def expect_each_checkpoint_to_end_alike(tmp_path, train, every=5):
    """`train(backup)` gives arrays. Each run has another seed, as those of a program that sets none have."""
    expected = train(BackupAndRestore(tmp_path / "unbroken", save_freq=every, delete_checkpoint=False))
    checkpoints = sorted((tmp_path / "unbroken/fit-1").glob("*.ckpt"))
    assert len(checkpoints) > 2
    for seed, checkpoint in enumerate(checkpoints, 1):
        (tmp_path / f"{seed}/fit-1").mkdir(parents=True)
        shutil.copy(checkpoint, tmp_path / f"{seed}/fit-1")
        keras.utils.set_random_seed(seed)
        np.testing.assert_equal(train(BackupAndRestore(tmp_path / f"{seed}")), expected, checkpoint.name)


class Thaw(callbacks.Callback):
    def __init__(self):
        self.seen, self.dice = {"epochs": []}, np.random.default_rng(random.getrandbits(32))

    def on_epoch_begin(self, epoch, logs):
        self.seen["epochs"].append((epoch, self.dice.random(), np.random.rand()))
        if epoch in (1, 3):
            self.model.layers[0].trainable = epoch == 3


def test_arrays_and_the_state_of_callbacks(tmp_path, kept):
    def train(backup):
        model, thaw, log = regressor(), Thaw(), tmp_path / "log.csv"
        best = callbacks.ModelCheckpoint(tmp_path / "best.weights.h5", save_best_only=True, save_weights_only=True)
        others = [
            callbacks.LearningRateScheduler(lambda epoch, rate: rate * 0.9),
            callbacks.ReduceLROnPlateau(patience=1, min_delta=10, cooldown=1),
            callbacks.EarlyStopping(patience=4, min_delta=10, restore_best_weights=True),
            callbacks.CSVLogger(log),
        ]
        history = model.fit(X, Y, 8, 9, verbose=2, validation_data=(X, Y), callbacks=[backup, thaw, best, *others])
        assert history.epoch == [0, 1, 2, 3, 4]
        optimizer = [variable.numpy() for variable in model.optimizer.variables]
        return model.get_weights(), optimizer, history.history, thaw.seen, best.best, log.read_text()

    expect_each_checkpoint_to_end_alike(tmp_path, train, every=9)


class Shuffled(keras.utils.PyDataset):
    def __init__(self):
        super().__init__()
        self.order = np.arange(44)

    def __len__(self):
        return 6

    def __getitem__(self, index):
        rows = self.order[index * 8 : index * 8 + 8]
        return X[rows] + np.random.rand(), Y[rows]

    def on_epoch_end(self):
        np.random.shuffle(self.order)


def drawn():
    for number in itertools.count():
        rows = np.random.randint(0, 44, 4 + number // 3 % 2)
        yield X[rows], Y[rows]


def shuffled_loader():
    torch = pytest.importorskip("torch")
    torch.manual_seed(random.getrandbits(32))
    return {"x": torch.utils.data.DataLoader(list(zip(X, Y, strict=True)), 8, shuffle=True), "shuffle": False}


def shuffled_tf_data():
    tf = pytest.importorskip("tensorflow")
    tf.random.set_seed(0)
    return {"x": tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(44, seed=1).batch(8), "shuffle": False}


@pytest.mark.parametrize(
    "data",
    [
        lambda: {"x": Shuffled(), "validation_data": Shuffled()},
        lambda: {"x": drawn(), "steps_per_epoch": 6, "shuffle": False},
        pytest.param(lambda: {"x": X, "y": Y, "batch_size": 4, "steps_per_epoch": 7}, marks=pytest.mark.slow),
        pytest.param(shuffled_loader, marks=pytest.mark.slow),
        pytest.param(shuffled_tf_data, marks=pytest.mark.slow),
    ],
)
def test_streams(data, tmp_path, kept):
    def train(backup):
        model = regressor()
        return model.fit(**data(), epochs=3, verbose=0, callbacks=[backup]).history, model.get_weights()

    expect_each_checkpoint_to_end_alike(tmp_path, train, every=7)


def test_a_step_with_its_own_optimizer_and_a_stray_variable(tmp_path, kept):
    def train(backup):
        stray = keras.Variable(floats(4) * random.random())

        class Own(keras.Model):
            def train_step(self, data):
                loss, gradients = keras_kerata.value_and_grad(lambda: ops.mean((data - stray) ** 2), [stray])
                self.second.apply(gradients, [stray])
                return {"loss": loss}

        model = Own()
        model.second = keras.optimizers.Adam(0.1)
        model.compile()
        return model.fit(X, batch_size=11, epochs=2, verbose=0, callbacks=[backup]).history, stray.numpy()

    expect_each_checkpoint_to_end_alike(tmp_path, train, every=3)


class Send(callbacks.Callback):
    def __init__(self, number, hook):
        setattr(self, hook, lambda batch, logs: batch == 2 and signal.raise_signal(number))


def interrupt(folder, number=signal.SIGTERM, hook="on_train_batch_end", **options):
    with pytest.raises((SystemExit, KeyboardInterrupt)) as raised:
        backup = BackupAndRestore(folder, save_freq=2)
        regressor().fit(X, Y, 8, 2, verbose=0, callbacks=[Send(number, hook), backup], **options)
    return raised.value


@pytest.mark.parametrize(
    ("number", "hook", "steps"),
    [(signal.SIGTERM, "on_test_batch_end", 6), (signal.SIGINT, "on_train_batch_end", 3)],
)
def test_a_signal_saves(number, hook, steps, tmp_path):
    handler = signal.getsignal(number)
    expected = regressor().fit(X, Y, 8, 2, verbose=0, validation_data=(X, Y))
    keras.utils.set_random_seed(0)
    error = interrupt(tmp_path, number, hook, validation_data=(X, Y))
    assert isinstance(error, KeyboardInterrupt) if number == signal.SIGINT else error.code == 75
    assert signal.getsignal(number) is handler
    assert max(tmp_path.glob("fit-1/*.ckpt")).name == f"step-{steps:012}-epoch-000000.ckpt"
    resumed = regressor().fit(X, Y, 8, 2, verbose=0, validation_data=(X, Y), callbacks=[BackupAndRestore(tmp_path)])
    np.testing.assert_equal(
        (resumed.history, resumed.model.get_weights()), (expected.history, expected.model.get_weights())
    )


def test_a_run_goes_on_with_other_replicas(tmp_path):
    expected = regressor().fit(X, Y, 8, 2, verbose=0).history
    keras.utils.set_random_seed(0)
    interrupt(tmp_path)
    with keras.distribution.DataParallel(devices=keras.distribution.list_devices("xla-cpu")[:2]).scope():
        resumed = regressor().fit(X, Y, 8, 2, verbose=0, callbacks=[BackupAndRestore(tmp_path)]).history
    assert resumed["loss"] == pytest.approx(expected["loss"], 1e-4)


def test_the_same_model_goes_on_after_its_rate_has_changed(tmp_path):
    model, slower = regressor(), callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
    with pytest.raises(SystemExit):
        stop = Send(signal.SIGTERM, "on_train_batch_end")
        model.fit(X, Y, 8, 2, verbose=0, callbacks=[slower, stop, BackupAndRestore(tmp_path)])
    history = model.fit(X, Y, 8, 2, verbose=0, callbacks=[slower, BackupAndRestore(tmp_path)]).history
    assert history["learning_rate"] == pytest.approx([0.05, 0.025])


def test_another_run_is_refused(tmp_path):
    def changed(change):
        change(model := regressor())
        return model

    interrupt(tmp_path)
    for model, arguments, difference in [
        (regressor(units=7), (X, Y, 8, 2), "units=6.* where this one has .*units=7"),
        (regressor(activation="relu"), (X, Y, 8, 2), "activation='relu'"),
        (changed(lambda m: m.compile(keras.optimizers.Adam(0.2), "mse")), (X, Y, 8, 2), "rates of 0.1 .* of 0.2"),
        (changed(lambda m: m.compile(m.optimizer, "mse", loss_weights=[2.0])), (X, Y, 8, 2), "loss_weights"),
        (changed(lambda m: setattr(m.layers[0], "bias_regularizer", keras.regularizers.L2())), (X, Y, 8, 2), "'l2'"),
        (changed(lambda m: setattr(m.layers[2], "noise_shape", (1, 6))), (X, Y, 8, 2), r"noise_shape=\[1, 6]"),
        (regressor(), (X, Y + 1, 8, 2), "training data with the checksum"),
        (regressor(), (X, Y, 4, 2), "training data of 6 batches.* of 11 batches"),
        (regressor(), (X, Y, 8, 0), "reached epoch 1"),
    ]:
        with pytest.raises(ValueError, match=f"is of another run: .*{difference}"):
            model.fit(*arguments, verbose=0, callbacks=[BackupAndRestore(tmp_path)])
    folder = files.Folder(tmp_path / "fit-1")
    assert len(folder.checkpoints()) == 2
    with pytest.raises(ValueError, match="another run is using"):
        regressor().fit(X, Y, 8, 2, verbose=0, callbacks=[BackupAndRestore(tmp_path)])
    folder.close()


def test_damaged_and_newer_checkpoints(tmp_path):
    folder, values = files.Folder(tmp_path), np.arange(5, dtype="float32")
    older, newer = (folder.write(steps, 0, {"steps": steps, "values": values}) for steps in (1, 2))
    whole = newer.read_bytes()
    for place in range(len(whole)):
        newer.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        with pytest.warns() as warned:
            path, state = folder.latest()
            if path == newer:  # The byte was a date, or the like.
                warnings.warn("harmless", stacklevel=1)
        np.testing.assert_equal(state, {"steps": 2 if path == newer else 1, "values": values})
        assert path == newer or "is damaged" in str(warned[0].message)
    newer.unlink(missing_ok=True)
    older.write_bytes(whole[:-30])
    with pytest.raises(ValueError, match=r"every checkpoint in .* is damaged"):
        folder.latest()
    with zipfile.ZipFile(newer, "w") as archive:
        archive.writestr("version", "2")
    with pytest.raises(ValueError, match="version 2 of the format"):
        folder.latest()
    folder.close()


def test_what_cannot_be_resumed_exactly_is_named(tmp_path):
    class Opaque(callbacks.Callback):
        def on_epoch_begin(self, epoch, logs):
            self.thing = object()

    def unseeded():
        dice = np.random.default_rng()
        while True:
            yield X + dice.random(), Y

    options = {"steps_per_epoch": 9, "shuffle": False, "verbose": 0}
    with pytest.warns(match="Opaque.thing is a object"), pytest.raises(SystemExit):
        stop = Send(signal.SIGTERM, "on_train_batch_end")
        regressor().fit(unseeded(), callbacks=[BackupAndRestore(tmp_path), Opaque(), stop], **options)
    with pytest.warns(match="The generator gives other batches"):
        model = regressor().fit(unseeded(), callbacks=[BackupAndRestore(tmp_path)], **options).model
    assert int(model.optimizer.iterations.numpy()) == 9


def test_nan_or_a_full_disk_leaves_the_earlier_checkpoints(tmp_path, monkeypatch):
    def fill(file, state):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    spoilers = {
        "NaN": lambda model: model.set_weights([weight * np.nan for weight in model.get_weights()]),
        "No space": lambda model: monkeypatch.setattr(files, "write_checkpoint", fill),
    }
    for message, spoil in spoilers.items():
        model = regressor()
        later = callbacks.LambdaCallback(lambda epoch, _, model=model, spoil=spoil: epoch == 1 and spoil(model))
        with pytest.warns(match=message):
            model.fit(X, Y, 11, 2, verbose=0, callbacks=[BackupAndRestore(tmp_path / message, "epoch"), later])
        assert sorted(os.listdir(tmp_path / message / "fit-1")) == [".lock", "step-000000000004-epoch-000001.ckpt"]


@pytest.mark.slow
def test_checkpoints_are_removed_only_when_the_program_ends_well(tmp_path):
    program = """
import keras, keras_kerata, numpy as np, sys
model = keras.Sequential([keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(np.ones((4, 2)), np.ones(4), callbacks=[keras_kerata.BackupAndRestore()])
assert sys.argv[1] != "badly"
raise SystemExit(0 if sys.argv[1] == "well" else 75)
"""
    assert subprocess.run([sys.executable, "-c", program, "badly"], cwd=tmp_path).returncode == 1
    assert len(list(tmp_path.glob("run/fit-1/*.ckpt"))) == 1
    assert subprocess.run([sys.executable, "-c", program, "early"], cwd=tmp_path).returncode == 75
    assert len(list(tmp_path.glob("run/fit-1/*.ckpt"))) == 1
    subprocess.run([sys.executable, "-c", program, "well"], cwd=tmp_path, check=True)
    assert os.listdir(tmp_path) == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", [["3"], []])
def test_a_program_killed_at_random_moments_ends_as_an_unbroken_one(seed, tmp_path):
    def start(folder):
        folder.mkdir(exist_ok=True)
        process = subprocess.Popen(RESUMABLE + seed, cwd=folder, stdout=subprocess.PIPE)
        assert process.stdout.readline() == b"ready\n"
        return process

    def await_checkpoint(process, folder):
        before = set(folder.glob("run/*/*.ckpt"))
        while process.poll() is None and set(folder.glob("run/*/*.ckpt")) == before:
            time.sleep(0.002)

    unbroken, killed = tmp_path / "unbroken", tmp_path / "killed"
    with start(unbroken) as process:
        if not seed:  # Nothing but a checkpoint makes two such runs the same run.
            await_checkpoint(process, unbroken)
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            shutil.copytree(unbroken, killed)
            process.send_signal(signal.SIGCONT)
        process.communicate()
    moments, kills = random.Random(0), 0
    while True:
        with start(killed) as process:
            for _ in range(moments.randrange(8, 24)):
                await_checkpoint(process, killed)
            time.sleep(moments.uniform(0, 0.02))
            process.kill()
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL
        kills += 1
    assert kills > 2
    np.testing.assert_equal(dict(np.load(killed / "result.npz")), dict(np.load(unbroken / "result.npz")))
