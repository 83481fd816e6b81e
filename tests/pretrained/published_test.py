"""Published models and tokenizers against Hugging Face's own libraries. It downloads about 1.5 GB."""

import json
import os
import random
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import safetensors.torch
import tokenizers
import torch
import transformers
from huggingface_hub import hf_hub_download

BIN = Path(os.environ["KERATA_TEST_BUILD"]) / "bin"
MINILM, GPT2 = "sentence-transformers/all-MiniLM-L6-v2", "openai-community/gpt2"
TEXTS = ["A café in Zürich served the worst coffee I have had in years.", "Loved it!", "So-so [PAD], but cheap."]
PIECES = [
    *[
        "the",
        "quick",
        "Brown",
        "FOX",
        "doesn't",
        "we'll",
        "I'M",
        "'tis",
        "unbelievably",
        "1234",
        "3.14",
        "e-mail",
        "...",
        "?!",
        "$5",
        "<b>",
        "[SEP]",
        "<|endoftext|>",
    ],
    *[
        "naïve",
        "Ångström",
        "façade",
        "İstanbul",
        "straße",
        "ΟΔΟΣ",
        "Привет",
        "mèo",
        "é",
        "ǅ",
        "ﬁ",
        "½",
        "²",
        "٣",
        "مرحبا",
        "नमस्ते",
        "ไทย",
    ],
    *["中文", "日本語の", "カタカナ", "한국어", "𠀀", "、。", "😀", "👍🏽", "👨\u200d👩\u200d👧", "🇩🇪", "❤️"],
    *" \t\n\r\x0b\x0c\x00\x1f\x7f\x85\xa0\xad\u1680\u2003\u2028\u200b\u202f\u3000\ufeff\ufffd\ue000",
    "  ",
    " \n ",
    "x" * 101,
]
BLOCKS = [(0x20, 0x24F), (0x370, 0x4FF), (0x2000, 0x2044), (0x3041, 0x3096), (0x4E00, 0x9FA5), (0x1F600, 0x1F64F)]


def run(program, *words):
    done = subprocess.run([BIN / program, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def generated_text(generator):
    def piece():
        return (
            generator.choice(PIECES) if generator.random() < 0.7 else chr(generator.randint(*generator.choice(BLOCKS)))
        )

    return "".join(piece() + generator.choice(["", " "]) for _ in range(generator.randrange(14)))


def keep_variances_as_keras_does(model):
    """PyTorch's moving variance is of the unbiased estimate, and Keras's of the batch's own."""

    def correct(layer, inputs, _):
        count = inputs[0].numel() / inputs[0].shape[1]
        layer.running_var.data -= layer.momentum * inputs[0].detach().var((0, 2, 3), correction=0) / (count - 1)

    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().register_forward_hook(correct)


class Published(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        torch.manual_seed(0)

    def expect_agreement(self, name, model, forward, x, targets, extra_file, part="."):
        with torch.no_grad():
            outputs = forward().contiguous()
        y = targets(outputs)
        safetensors.torch.save_file({"x": x.contiguous(), "y": y, "outputs": outputs}, self.folder / "case.safetensors")
        keep_variances_as_keras_does(model)
        if y.is_floating_point():
            torch.nn.functional.mse_loss(forward(), y).backward()
        else:
            torch.nn.functional.cross_entropy(forward().flatten(0, -2), y.flatten()).backward()
        torch.optim.SGD(model.parameters(), 1).step()
        model.save_pretrained(stepped := self.folder / "stepped", max_shard_size="200MB")
        shutil.copy(hf_hub_download(name, extra_file), stepped)
        found = run("pretrained_runner", "step", f"hf://{name}", stepped, self.folder / "case.safetensors", part)
        print(name, found)
        self.assertGreater(found["weights"], 50)
        self.assertLess(found["outputs"], 1e-4)
        self.assertLess(found["changes"], 1e-3)

    def expect_encoder(self, name):
        model = transformers.AutoModel.from_pretrained(name)
        model.get_input_embeddings().padding_idx = None  # Keras trains that row too, where a text holds [PAD].
        batch = transformers.AutoTokenizer.from_pretrained(name)(TEXTS, padding=True, return_tensors="pt")
        ids, mask = batch["input_ids"], batch["attention_mask"]

        def forward():
            return (model(ids, mask).last_hidden_state * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

        self.expect_agreement(name, model, forward, ids, torch.randn_like, "tokenizer.json")

    def expect_classifier(self, name, part="."):
        model = transformers.AutoModelForImageClassification.from_pretrained(name)
        settings = json.loads(Path(hf_hub_download(name, "preprocessor_config.json")).read_text())
        photos = torch.nn.functional.interpolate(torch.rand(2, 3, 14, 14) * 255, 224, mode="bilinear").permute(
            0, 2, 3, 1
        )
        x = ((photos / 255 - torch.tensor(settings["image_mean"])) / torch.tensor(settings["image_std"])).permute(
            0, 3, 1, 2
        )
        labels = torch.tensor([3, 700])
        self.expect_agreement(
            name, model, lambda: model(x).logits, photos, lambda _: labels, "preprocessor_config.json", part
        )

    def test_minilm(self):
        self.expect_encoder(MINILM)

    def test_distilbert(self):
        self.expect_encoder("distilbert/distilbert-base-uncased")

    def test_resnet(self):
        self.expect_classifier("microsoft/resnet-50", "classifier|moving_")

    def test_vit(self):
        self.expect_classifier("google/vit-base-patch16-224")

    def test_gpt2(self):
        model = transformers.AutoModelForCausalLM.from_pretrained(GPT2)
        ids = transformers.AutoTokenizer.from_pretrained(GPT2)(TEXTS[0], return_tensors="pt")["input_ids"]
        greedy = model.generate(ids, do_sample=False, max_new_tokens=40)[0, ids.shape[1] :].tolist()
        found = run("kerata", "generate", f"hf://{GPT2}", "--prompt", TEXTS[0], "--max-tokens=40", "--json")
        self.assertEqual(found["ids"], greedy)
        self.expect_agreement(GPT2, model, lambda: model(ids).logits, ids, lambda _: ids.roll(-1), "tokenizer.json")

    def test_tokenizers(self):
        generator = random.Random(0)
        texts = [generated_text(generator) for _ in range(10_000)]
        (self.folder / "texts.json").write_text(json.dumps(texts))
        for name in (MINILM, "google-bert/bert-base-cased", GPT2):
            oracle = tokenizers.Tokenizer.from_file(path := hf_hub_download(name, "tokenizer.json"))
            oracle.no_padding()
            oracle.no_truncation()
            found = run("pretrained_runner", "tokenize", path, self.folder / "texts.json")
            wrong = [text for text, (ids, _) in zip(texts, found, strict=True) if ids != oracle.encode(text).ids]
            self.assertEqual(sorted(wrong, key=len)[:5], [], f"{name}: {len(wrong)} differ")
            if name == GPT2:
                self.assertTrue([text for _, text in found] == texts)


if __name__ == "__main__":
    unittest.main()
