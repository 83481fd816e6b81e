"""Tiny published models, from a hub on loopback, through the command line."""

import csv
import hashlib
import http.server
import json
import os
import re
import struct
import subprocess
import tempfile
import threading
import unittest
import zlib
from pathlib import Path

import hosts
import numpy as np
import tiny_models

COMMIT = "c0ffee" * 6 + "c0de"
SENTENCES = [
    f"{start} {'very ' * (i % 5)}{word} film{'!' * (i // 5)}"
    for i in range(15)
    for start in ("a", "it was a")
    for word in ("good", "bad")
]


class Hub(http.server.BaseHTTPRequestHandler):
    """Large files lie at another address, as on the real one."""

    def reply(self, code, headers, body=b""):
        self.send_response(code)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            cut = self.server.cuts.pop() if self.server.cuts and len(body) > 2000 else len(body)
            self.wfile.write(body[:cut])

    def respond(self):
        hub = self.server
        hub.requests.append((self.command, self.path, dict(self.headers)))
        place, name, revision, file = re.fullmatch(r"(/store)?/(\w+/\w+)/resolve/([^/]+)/(.+)", self.path).groups()
        if name == "org/gated" or name not in hub.models:
            return self.reply(401, {"X-Error-Code": "GatedRepo" if name == "org/gated" else "RepoNotFound"})
        if revision not in ("main", COMMIT):
            return self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        if (body := hub.models[name].get(file)) is None:
            return self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})
        if place:
            first = int(re.search(r"\d+", self.headers.get("Range", "0"))[0])
            ranged = {"Content-Range": f"bytes {first}-{len(body) - 1}/{len(body)}"} if first else {}
            return self.reply(206 if first else 200, ranged, hub.spoil(body)[first:])
        if file.endswith(".json"):
            tag = hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
            return self.reply(200, {"X-Repo-Commit": COMMIT, "ETag": f'"{tag}"'}, body)
        linked = {"X-Linked-Etag": f'"{hashlib.sha256(body).hexdigest()}"', "X-Linked-Size": len(body)}
        store = f"http://127.0.0.2:{hub.server_port}/store{self.path}"
        return self.reply(302, linked | {"X-Repo-Commit": COMMIT, "Location": store})

    do_GET = do_HEAD = respond

    def log_message(self, *_):
        pass


def write_png(path, pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b""))


class HubCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.hub = self.enterContext(http.server.ThreadingHTTPServer(("", 0), Hub))
        self.hub.models = {
            f"org/{make.__name__}": make() for make in (tiny_models.bert, tiny_models.gpt2, tiny_models.resnet)
        }
        self.hub.requests, self.hub.cuts, self.hub.spoil = [], [], lambda body: body
        threading.Thread(target=self.hub.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.hub.shutdown)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        self.env |= {"HF_HOME": str(self.folder / "hf"), "HF_ENDPOINT": f"http://127.0.0.1:{self.hub.server_port}"}
        self.cache = self.folder / "hf/hub/models--org--bert"
        rows = [(text, "ann", "yes" if "good" in text else "no") for text in SENTENCES]
        with open(self.folder / "reviews.csv", "w", newline="") as file:
            csv.writer(file).writerows([("review", "author", "liked"), *rows])

    def run_program(self, program, *words, code=0, **variables):
        command = [hosts.BUILD / "bin" / program, *map(str, words)]
        done = subprocess.run(
            command, cwd=self.folder, env=self.env | variables, capture_output=True, text=True, errors="replace"
        )
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def kerata(self, words, *more, **options):
        return self.run_program("kerata", *words.split(), *more, **options)

    def refusal(self, words, *more, **variables):
        return self.kerata(words, *more, code=2, **variables).stderr

    def predicted(self, model, data="reviews.csv --text review", **variables):
        self.kerata(f"predict {model} --data {data} --output out.npy", **variables)
        return np.load(self.folder / "out.npy")

    def write_folder(self, files):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for name, body in files.items():
            (folder / name).write_bytes(body)
        return folder


class Downloads(HubCase):
    def test_the_cache_is_laid_out_as_hugging_faces_and_serves_offline(self):
        first = self.predicted("hf://org/bert", HF_TOKEN="secret")
        self.assertEqual((self.cache / "refs/main").read_text(), COMMIT)
        self.assertRegex(
            os.readlink(self.cache / "snapshots" / COMMIT / "model.safetensors"), r"^\.\./\.\./blobs/\w{64}$"
        )
        tokens = {path.startswith("/store"): headers.get("Authorization") for _, path, headers in self.hub.requests}
        self.assertEqual(tokens, {False: "Bearer secret", True: None})
        self.hub.requests.clear()
        for model, variables in [
            ("bert", {"HF_HUB_OFFLINE": "1"}),
            ("bert", {"HF_ENDPOINT": "http://127.0.0.1:1"}),
            (f"bert@{COMMIT}", {}),
        ]:
            np.testing.assert_array_equal(self.predicted(f"hf://org/{model}", **variables), first)
        self.assertEqual(self.hub.requests, [])

    def test_a_download_goes_on_where_it_broke_and_is_checked(self):
        self.hub.spoil = lambda body: body[:-1] + bytes([body[-1] ^ 1])
        self.assertIn("checksum", self.refusal("summary hf://org/bert"))
        self.assertEqual(len(list(self.cache.glob("blobs/*"))), 1)
        self.hub.spoil, self.hub.cuts = lambda body: body, [500] * 4
        self.assertIn("cannot download model.safetensors", self.refusal("summary hf://org/bert"))
        self.kerata("summary hf://org/bert")
        self.assertIn("bytes=2000-", [headers.get("Range") for *_, headers in self.hub.requests])

    def test_what_cannot_be_had_is_named(self):
        for model, words in {
            "org/gated": "gated",
            "org/none": "no such repository",
            "org/bert@v9": "no revision v9",
            "../etc": "expected hf://ORG/NAME",
        }.items():
            self.assertIn(words, self.refusal(f"summary hf://{model}"))
        self.assertIn("cannot be reached", self.refusal("summary hf://org/bert", HF_ENDPOINT="http://127.0.0.1:1"))

    def test_bad_files_are_named(self):
        whole = tiny_models.bert()
        weights, bias = whole["model.safetensors"], "bert.embeddings.LayerNorm.bias"
        for words, files in {
            "cut short": whole | {"model.safetensors": weights[:-3]},
            "past the limit": whole | {"model.safetensors": b"\xff" * 8 + weights[8:]},
            "of 4 an element": whole | {"model.safetensors": weights.replace(b"[14, 8]", b"[15, 8]")},
            "pickled": {file: body for file, body in whole.items() if file != "model.safetensors"},
            "lacks the weight embeddings.LayerNorm.bias": tiny_models.bert(lambda arrays: arrays.pop(bias)),
            "calls for floats of shape (8)": tiny_models.bert(lambda arrays: arrays.update({bias: np.ones(3)})),
            '"llama", but Kerata has bert': whole | {"config.json": b'{"model_type": "llama"}'},
            "Unigram": whole | {"tokenizer.json": b'{"model": {"type": "Unigram"}}'},
        }.items():
            self.assertIn(words, self.refusal("summary", self.write_folder(files)).replace(",)", ")"))

    def test_shards_give_the_same_model(self):
        folder = self.write_folder(tiny_models.bert())
        whole = self.predicted(folder)
        self.run_program("pretrained_runner", "copy", *[folder / "model.safetensors"] * 2, 1000)
        (folder / "model.safetensors").unlink()
        self.hub.models["org/sharded"] = {file.name: file.read_bytes() for file in folder.iterdir()}
        self.assertGreater(len(list(folder.glob("model-0*-of-0*.safetensors"))), 2)
        np.testing.assert_array_equal(self.predicted("hf://org/sharded"), whole)


class Text(HubCase):
    def trained(self, model, flags=""):
        words = f"train {model} --data reviews.csv --text review --target liked --output m.keras --json {flags}"
        return json.loads(self.kerata(words).stdout)["history"]

    def test_a_fine_tuned_file_takes_raw_text_here_and_ids_in_keras(self):
        import keras

        history = self.trained(
            "hf://org/bert", "--epochs 30 --learning-rate 0.02 --validation-split 0.2 --class-weight balanced"
        )
        self.assertEqual(history["val_accuracy"][-1], 1)
        ours = self.predicted("m.keras", "reviews.csv", HF_HUB_OFFLINE="1", HF_HOME="/nonexistent")[0]
        np.testing.assert_allclose(
            json.loads(self.run_program("pretrained_runner", "serve", "m.keras", "A góod FILM").stdout), ours, 1e-4
        )
        theirs = keras.saving.load_model(self.folder / "m.keras")(np.array([[2, 7, 4, 6, 3, 0, 0]]))
        np.testing.assert_allclose(theirs[0], ours, 1e-4)

    def test_freezing_and_adapters_leave_the_rest_alone(self):
        import keras

        def changed(flags):
            self.trained("hf://org/bert", flags)
            weights = keras.saving.load_model(self.folder / "m.keras", compile=False).weights[:-2]
            return {weight.path: np.asarray(weight) for weight in weights if "lora_" not in weight.path}

        first = changed("--learning-rate 0")
        for flags, moved in {"--freeze": 0, "--lora 2": 4}.items():
            found = [name for name, values in changed(flags).items() if not np.array_equal(values, first[name])]
            self.assertEqual(len([name for name in found if "_dense/" in name]), len(found))
            self.assertEqual(len(found), moved, found)

    def test_padding_changes_nothing_and_long_text_is_counted(self):
        (self.folder / "two.csv").write_text(f"review\n{SENTENCES[0]}\n{'good ' * 50}\n")
        self.assertIn(
            "1 of 2 text(s) are longer than the 20 tokens",
            self.kerata("predict hf://org/bert --data two.csv --output out.npy").stderr,
        )
        np.testing.assert_allclose(np.load(self.folder / "out.npy")[0], self.predicted("hf://org/bert")[0], atol=1e-5)

    def test_a_plain_list_loses_no_line_and_no_word(self):
        lines = ["Well, it was a good film.", "# 1, a very bad film", "Bad, [PAD] film"]
        (self.folder / "list.txt").write_text("\n".join(lines))
        (self.folder / "clean.csv").write_text("id,text\n" + "".join(f'{i},"{line}"\n' for i, line in enumerate(lines)))
        clean = self.predicted("hf://org/bert", "clean.csv")
        for flags in ("", "--separator tab"):
            np.testing.assert_array_equal(self.predicted("hf://org/bert", f"list.txt {flags}"), clean)
        (self.folder / "list.txt").write_text("review text\n" + "\n".join(lines))
        self.assertIn("--no-header", self.refusal("predict hf://org/bert --data list.txt --output out.npy"))

    def test_dense_takes_sentences_by_their_words_from_tabs_with_loose_quotes(self):
        quoted = ['"' * (i % 7 == 3) + f"well, I think {text}" for i, text in enumerate(SENTENCES)]
        (self.folder / "loose.txt").write_text("".join(f"{text}\t{int('good' in text)}\n" for text in quoted))
        self.kerata("train dense:8 --data loose.txt --target 1 --output m.keras")
        scores = json.loads(self.kerata("evaluate m.keras --data loose.txt --json").stdout)
        self.assertEqual((scores["samples"], scores["accuracy"]), (len(SENTENCES), 1))

    def test_generating_with_a_cache_gives_what_the_whole_model_does(self):
        def generated(flags=""):
            return json.loads(
                self.kerata(f"generate hf://org/gpt2 --json --max-tokens 12 {flags} --prompt", "it a").stdout
            )["ids"]

        greedy = generated()
        self.assertEqual(generated("--temperature 2 --top-k 1"), greedy)
        self.assertEqual(generated("--temperature 2 --top-p 0.001"), greedy)
        self.assertEqual(generated("--temperature 2"), generated("--temperature 2"))
        self.assertNotEqual(generated("--temperature 2"), generated("--temperature 2 --seed 1"))
        np.save(self.folder / "ids.npy", np.array([[257, 256, *greedy]], "int32"))
        self.assertIn("the prompt has 30 tokens", self.refusal("generate hf://org/gpt2 --prompt", "x" * 30))
        self.assertIn("no language model", self.refusal("generate hf://org/bert --prompt a"))
        self.assertEqual(
            json.loads(self.run_program("pretrained_runner", "likeliest", "hf://org/gpt2", "ids.npy").stdout)[1:-1],
            greedy,
        )


class Photos(HubCase):
    def test_a_fine_tuned_file_takes_photos_here_and_in_keras(self):
        import keras

        photos = np.random.default_rng(0).integers(0, 128, (24, 16, 16, 3), "uint8")
        photos[12:, :, :, 0] += 127
        for number, pixels in enumerate(photos):
            write_png(self.folder / f"pets/{'cat' if number < 12 else 'dog'}/{number:02}.png", pixels)
        self.assertEqual(self.predicted("hf://org/resnet", "pets").shape, (24, 4))
        self.kerata("train hf://org/resnet --data pets --augment --epochs 30 --learning-rate 0.02 --output m.keras")
        ours = self.predicted("m.keras", "pets")
        self.assertEqual(list(ours.argmax(1)), [0] * 12 + [1] * 12)
        np.testing.assert_allclose(
            keras.saving.load_model(self.folder / "m.keras")(photos, training=False), ours, atol=1e-4
        )
        self.assertIn(
            "reads a folder of photos", self.refusal("train hf://org/resnet --data reviews.csv --target liked")
        )


if __name__ == "__main__":
    os.environ["KERAS_BACKEND"] = "jax"
    hosts.isolate()
    unittest.main()
