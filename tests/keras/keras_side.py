"""What Keras does for a case: it saves the model and trains it, and later opens what Kerata saved."""

import json
import warnings

import keras
import numpy as np
from harness import ROWS, compiled, numbers


def as_list(arrays):
    return [np.asarray(array) for array in keras.tree.flatten(arrays)]


def shaped_like(arrays, structure):
    """One array as it is, and several as the list or dict that the model takes."""
    return arrays[0] if len(arrays) == 1 else keras.tree.pack_sequence_as(structure, arrays)


def named_weights(layer, prefix=""):
    """Each weight by the names of the layers that lead to it, which do not depend on the order of the layers."""
    if isinstance(layer, keras.Model):
        return {key: w for inner in layer.layers for key, w in named_weights(inner, f"{prefix}{inner.name}/").items()}
    return {f"{prefix}{index}:{weight.name}": weight for index, weight in enumerate(layer.weights)}


def weight_values(model):
    return {name: np.array(weight.numpy(), "float32") for name, weight in named_weights(model).items()}


def jitter(model, size):
    for weight in model.weights:
        value = weight.numpy()
        if size and weight.dtype == "float32":
            noise = np.random.normal(0, size, value.shape)
            weight.assign((value * np.exp(noise) if "variance" in weight.name else value + noise).astype("float32"))


def each_value(logs):
    """Kerata logs a metric's several values apart."""
    flat = {name: np.ravel(value) for name, value in logs.items()}
    return {name if len(v) == 1 else f"{name}[{i}]": float(v[i]) for name, v in flat.items() for i in range(len(v))}


class Trainer:
    """Runs a model on a case's data, as job.json says."""

    def __init__(self, model, job, x, y, sample_weight):
        self.model, self.job, self.sample_weight = model, job, sample_weight
        self.x = shaped_like(x, model.inputs if len(x) == 1 else model.input)
        self.y = shaped_like(y, model.output if len(y) == len(model.outputs) > 1 else y)

    def predict(self):
        return as_list(self.model.predict(self.x, self.job["batch_size"], verbose=0))

    def fit(self):
        class_weight = {int(label): weight for label, weight in self.job["class_weight"].items()} or None
        options = {key: self.job[key] for key in ("batch_size", "epochs", "validation_split")}
        options |= {"shuffle": False, "verbose": 0, "class_weight": class_weight, "sample_weight": self.sample_weight}
        history = self.model.fit(self.x, self.y, **options).history
        if self.model.optimizer.use_ema:  # A weight now shares its average's buffer, and JAX cannot donate that twice.
            self.model.set_weights(self.model.get_weights())
        epochs = [each_value(dict(zip(history, logs, strict=True))) for logs in zip(*history.values(), strict=True)]
        return {name: [logs[name] for logs in epochs] for name in epochs[0]}

    def evaluate(self):
        options = {"verbose": 0, "sample_weight": self.sample_weight, "return_dict": True}
        return each_value(self.model.evaluate(self.x, self.y, self.job["batch_size"], **options))


def save_model(case, folder):
    if case.suffix == ".shards":
        case.model.save_weights(folder / "keras.weights.json", max_shard_size=100 / 2**30)
        assert len(list(folder.glob("keras_*.weights.h5"))) > 1
    elif case.reference or case.suffix == ".json":
        case.model.save_weights(folder / "keras.weights.h5")
    if case.suffix in (".json", ".shards"):
        (folder / f"keras{case.suffix}").write_text(case.model.to_json())
    elif case.suffix == ".folder":
        case.model.save(folder / "keras.folder", zipped=False)
    elif not case.reference:
        case.model.save(folder / f"keras{case.suffix}")


def write_job(case, folder, evaluate=True):
    job = {key: getattr(case, key) for key in ("batch_size", "epochs", "validation_split", "class_weight", "reference")}
    job["model"] = f"keras{case.suffix}"
    job["weights"] = "keras.weights.h5" if case.reference or case.suffix == ".json" else None
    if case.suffix == ".shards":
        job["weights"] = "keras.weights.json"
    job["evaluate"] = evaluate
    (folder / "job.json").write_text(json.dumps(job))
    return job


def write_data(folder, x, y, sample_weight):
    data = {f"{stem}{i}": array for stem, arrays in (("x", x), ("y", y)) for i, array in enumerate(arrays)}
    np.savez(folder / "data.npz", **data, **({} if sample_weight is None else {"sample_weight": sample_weight}))


def prepare(case, folder):
    """Writes the job for Kerata, and gives what Keras computes for it."""
    model = case.model if case.model.compiled else compiled(case.model)
    job = write_job(case, folder)
    if case.refused:
        save_model(case, folder)
        return {"refused": case.refused}

    given = as_list([arrays for arrays in (case.x, case.y) if arrays is not None])
    rows = len(given[0]) if given else ROWS
    x = [numbers(*end.shape[1:], rows=rows) for end in model.inputs] if case.x is None else as_list(case.x)
    y = [numbers(*end.shape[1:], rows=rows) for end in model.outputs] if case.y is None else as_list(case.y)
    write_data(folder, x, y, case.sample_weight)

    jitter(model, case.jitter)
    trainer = Trainer(model, job, x, y, case.sample_weight)
    expected = {"job": job, "data": (x, y, case.sample_weight), "head": case.head}
    expected["start"] = weight_values(model) if case.relay else None
    if case.relay:
        trainer.fit()
    save_model(case, folder)
    if case.sabotage:
        change, expected["must_fail"] = case.sabotage
        change(model)
    expected["trainable"] = trainable_names(model)
    expected["before"], expected["predictions"] = weight_values(model), trainer.predict()
    expected["history"] = trainer.fit()
    expected["after"], expected["scores"] = weight_values(model), trainer.evaluate()
    expected["iterations"] = int(np.asarray(model.optimizer.iterations))
    if case.relay:
        trainer.fit()
        expected["end"] = weight_values(model)
    return expected


def trainable_names(model):
    return {name for name, weight in named_weights(model).items() if weight.trainable}


def open_kerata_file(folder):
    """The model that Kerata saved, and what Keras finds in it."""
    keras.backend.clear_session(free_memory=False)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        model = keras.saving.load_model(folder / "kerata.keras")
    found = {"warnings": [str(warning.message) for warning in caught if "Skipping" in str(warning.message)]}
    found["trainable"] = trainable_names(model)
    found["after"], found["iterations"] = weight_values(model), int(np.asarray(model.optimizer.iterations))
    return model, found


def reopen(folder, expected):
    """What Keras makes of the files that Kerata saved."""
    model, found = open_kerata_file(folder)
    trainer = Trainer(model, expected["job"], *expected["data"])
    found["predictions"], found["scores"] = trainer.predict(), trainer.evaluate()
    if "end" in expected:
        trainer.fit()
        found["end"] = weight_values(model)
    if expected["job"]["weights"]:
        model = keras.saving.load_model(folder / "kerata.keras", compile=False)
        model.set_weights([np.zeros(weight.shape, weight.dtype) for weight in model.weights])
        model.load_weights(folder / "kerata.weights.h5")
        found["weights_file"] = weight_values(model)
    return found
