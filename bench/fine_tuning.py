"""Times fine-tuning and generation of published models in Kerata and in `transformers` on PyTorch, in turns.

    python bench/fine_tuning.py [--build FOLDER] [--rounds N] [--only NAME]

It needs the environment of tools/frameworks.yml, and downloads the models.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import torch
import transformers

MINILM, RESNET, GPT2 = "sentence-transformers/all-MiniLM-L6-v2", "microsoft/resnet-50", "openai-community/gpt2"
TOKENS, NEW_TOKENS, PROMPT = 32, 64, "The history of the printing press begins"
Timer = Callable[[], float]  # Gives seconds a step, or a token.


def kerata(build: Path, *words: object) -> Any:
    done = subprocess.run([build / "bin/kerata", *map(str, words), "--json"], capture_output=True, check=True)
    return json.loads(done.stdout)


def kerata_training(build: Path, folder: Path, name: str, steps: int, *flags: object) -> Timer:
    """The second epoch, since the first compiles."""
    words = "train", f"hf://{name}", "--device=cpu", "--epochs=2", "--output", folder / "model.keras", *flags
    return lambda: float(kerata(build, *words)["epoch_seconds"][1]) / steps


def torch_training(model: Any, logits: Callable[[], Any], rows: int, steps: int) -> Timer:
    """Kerata's recipe: AdamW, clipping, and the model's own dropout."""
    optimizer = torch.optim.AdamW(model.train().parameters(), 1e-4, fused=True)

    def run(count: int = steps) -> float:
        start = time.perf_counter()
        for _ in range(count):
            torch.nn.functional.cross_entropy(logits(), torch.arange(rows) % 2).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()
        return (time.perf_counter() - start) / count

    run(1)
    return run


def minilm(build: Path, folder: Path) -> tuple[Timer, Timer]:
    rows, steps = 32, 8
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    words = [word for word in sorted(tokenizer.vocab) if word.isascii() and word.isalpha()]
    texts = [" ".join(row) for row in np.random.default_rng(0).choice(words, (rows * steps, TOKENS - 2))]
    (folder / "text.csv").write_text("text,label\n" + "".join(f"{text},{i % 2}\n" for i, text in enumerate(texts)))
    batch = tokenizer(texts[:rows], return_tensors="pt")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(MINILM)
    ours = kerata_training(build, folder, MINILM, steps, "--data", folder / "text.csv", "--target=label")
    return ours, torch_training(model, lambda: model(**batch).logits, rows, steps)


def resnet(build: Path, folder: Path) -> tuple[Timer, Timer]:
    rows, steps = 16, 1
    photos = np.random.default_rng(0).integers(0, 256, (rows * steps, 224, 224, 3), "uint8")
    for i, pixels in enumerate(photos):
        (folder / f"photos/{i % 2}").mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(pixels).save(folder / f"photos/{i % 2}/{i}.png")
    model = transformers.AutoModelForImageClassification.from_pretrained(
        RESNET, num_labels=2, ignore_mismatched_sizes=True
    )
    model = model.to(memory_format=torch.channels_last)  # Its faster layout on a CPU.
    x = (torch.tensor(photos[:rows]) / 128 - 1).permute(0, 3, 1, 2)
    ours = kerata_training(build, folder, RESNET, steps, "--data", folder / "photos")
    return ours, torch_training(model, lambda: model(x).logits, rows, steps)


def gpt2(build: Path, _: Path) -> tuple[Timer, Timer]:
    """Greedy, with a cache. Neither side's first two tokens count, since Kerata compiles for them."""
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(GPT2)
    ids = transformers.AutoTokenizer.from_pretrained(GPT2)(PROMPT, return_tensors="pt")["input_ids"]

    def seconds_for(tokens: int) -> float:
        start = time.perf_counter()
        model.generate(ids, do_sample=False, max_new_tokens=tokens, min_new_tokens=tokens)
        return time.perf_counter() - start

    seconds_for(2)
    words = "generate", f"hf://{GPT2}", "--device=cpu", "--prompt", PROMPT, "--max-tokens", NEW_TOKENS
    return (
        lambda: 1 / float(kerata(build, *words)["tokens_per_second"]),
        lambda: (seconds_for(NEW_TOKENS) - seconds_for(2)) / (NEW_TOKENS - 2),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    torch.set_flush_denormal(True)
    print("| case | Kerata | `transformers` | ratio | spread |\n| --- | --: | --: | --: | --: |")
    for case in (minilm, resnet, gpt2):
        if options.only not in case.__name__:
            continue
        with tempfile.TemporaryDirectory() as folder:
            timers = case(options.build, Path(folder))
            rounds = [[timer() for timer in timers] for _ in range(options.rounds)]
        ratios = [theirs / ours for ours, theirs in rounds]
        times = " | ".join(f"{1e3 * statistics.median(side):,.1f} ms" for side in zip(*rounds, strict=True))
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {case.__name__} | {times} | {statistics.median(ratios):.2f}x | {spread} |", flush=True)


if __name__ == "__main__":
    main()
