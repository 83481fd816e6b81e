"""KerasHub's models train and generate as they do on JAX."""

import keras
import numpy as np
import pytest
from agreement import expect_agreement, on_jax, set_weights, three_steps

pytestmark = pytest.mark.slow

SIZES = {"vocabulary_size": 50, "num_layers": 2, "hidden_dim": 16, "intermediate_dim": 32, "dropout": 0.0}
TOKENS = np.random.default_rng(0).integers(1, 50, (4, 12), np.int32)
TEXT = {"token_ids": TOKENS, "padding_mask": np.arange(12) < np.array([[12], [9], [5], [3]])}
PROMPTS = {"token_ids": TOKENS, "padding_mask": np.arange(12) < np.array([[4], [2], [5], [3]])}


def hub():
    if keras.backend.backend() == "jax":  # KerasHub 0.32 imports these two from where Keras 3.16 has none.
        keras.src.backend.get_keras_mask = keras.src.backend.common.get_keras_mask
        keras.src.backend.set_keras_mask = keras.src.backend.common.set_keras_mask
    return pytest.importorskip("keras_hub")


def trained(model, x, y, **options):
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(0.05), loss, **options)
    return three_steps(model, x, y)


def trained_and_generating(model):
    found = trained(model, TEXT, np.roll(TOKENS, -1, 1), sampler="greedy")
    found["greedy"] = model.generate(PROMPTS, stop_token_ids=None)["token_ids"]
    stopped = model.generate(PROMPTS, stop_token_ids=found["greedy"][:, 6].tolist())
    found["stopped"] = stopped["token_ids"] * stopped["padding_mask"]
    model.compile(sampler="beam")
    return found | {"beam": model.generate(PROMPTS, stop_token_ids=None)["token_ids"]}


def tiny_gpt2():
    model = hub().models.GPT2CausalLM(hub().models.GPT2Backbone(**SIZES, num_heads=2, max_sequence_length=12))
    set_weights(model, 0.3)
    return model


def bert():
    backbone = hub().models.BertBackbone(**SIZES, num_heads=2, max_sequence_length=12)
    model = hub().models.BertTextClassifier(backbone, 3, dropout=0.0)
    set_weights(model, 0.3)
    return trained(model, TEXT | {"segment_ids": TOKENS % 2}, TOKENS[:, 0] % 3)


def gpt2():
    return trained_and_generating(tiny_gpt2())


def llama_with_lora():
    model = hub().models.LlamaCausalLM(hub().models.LlamaBackbone(**SIZES, num_query_heads=4, num_key_value_heads=2))
    set_weights(model, 0.3)
    model.backbone.enable_lora(2)
    assert all("lora" in weight.name for weight in model.trainable_weights)
    set_weights(model, 0.3)
    return trained_and_generating(model)


def classified(model):
    set_weights(model, 0.2)
    return trained(model, np.random.default_rng(0).standard_normal((4, 32, 32, 3), np.float32), TOKENS[:, 0] % 3)


def resnet():
    backbone = hub().models.ResNetBackbone([64], [3], [64, 16], [1, 1], [1, 2], "basic_block")
    return classified(hub().models.ResNetImageClassifier(backbone, 3))


def vit():
    return classified(hub().models.ViTImageClassifier(hub().models.ViTBackbone((32, 32, 3), 8, 2, 2, 16, 32), 3))


PROGRAMS = ["bert", "gpt2", "llama_with_lora", "resnet", "vit"]


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    hub()
    return on_jax(__name__, PROGRAMS, tmp_path_factory.mktemp("jax"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_jax(name, answers):
    expect_agreement(globals()[name](), answers[name])


def test_generation_is_traced_once_and_follows_prompts_weights_and_seeds(monkeypatch):
    compiled, eager = tiny_gpt2(), tiny_gpt2()
    compiled.compile(sampler=hub().samplers.TopKSampler(5, seed=1))
    eager.compile(sampler=hub().samplers.TopKSampler(5, seed=1), run_eagerly=True)
    seen = set()
    for prompts in [PROMPTS, PROMPTS, {key: value[::-1] for key, value in TEXT.items()}, PROMPTS]:
        tokens = compiled.generate(prompts, stop_token_ids=None)["token_ids"]
        np.testing.assert_array_equal(tokens, eager.generate(prompts, stop_token_ids=None)["token_ids"])
        monkeypatch.setattr(compiled, "call_with_cache", None)
        seen.add(tokens.tobytes())
        for model in compiled, eager:
            set_weights(model, 0.3 + 0.1 * (len(seen) // 3))
    assert len(seen) == 4


def test_published_gpt2_continues_a_prompt_as_transformers_does():
    transformers = pytest.importorskip("transformers")
    name, prompt, length = "openai-community/gpt2", "The best way to learn a language is", 48
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    reference = transformers.AutoModelForCausalLM.from_pretrained(name)
    # KerasHub starts every prompt with this token.
    tokens = reference.generate(
        **tokenizer(tokenizer.bos_token + prompt, return_tensors="pt"), do_sample=False, max_length=length
    )[0]
    assert len(tokens) == length

    model = hub().models.GPT2CausalLM.from_preset(f"hf://{name}")
    model.compile(sampler="greedy")
    assert model.generate(prompt, max_length=length) == tokenizer.decode(tokens[1:])
    logits = model({"token_ids": tokens[None].numpy(), "padding_mask": np.ones((1, length), bool)})
    expect_agreement({"logits": np.asarray(logits)}, {"logits": reference(tokens[None]).logits.detach().numpy()})
