"""Cells, wrappers, and the attention layers besides MultiHeadAttention."""

import keras
from branching import SEQUENCE, VECTOR, branches, masked_branches, model_of, padded_words, trained
from harness import Case, case, stack
from keras import layers


@case
def cells():
    def stacked(**options):
        return layers.RNN(layers.StackedRNNCells([layers.GRUCell(3), layers.SimpleRNNCell(2)]), **options)

    return masked_branches(
        lambda embed: layers.RNN(layers.LSTMCell(3), return_state=True)(embed()),
        lambda embed: stacked(go_backwards=True)(embed()),
        lambda embed: layers.Bidirectional(layers.RNN(layers.GRUCell(2, reset_after=False)))(embed()),
    )


@case
def sequence_to_sequence():
    decoder = [layers.RepeatVector(3), layers.RNN([layers.LSTMCell(2), layers.LSTMCell(3)], return_sequences=True)]
    return Case(stack(SEQUENCE, layers.GRU(3), *decoder, layers.TimeDistributed(layers.Dense(2))), batch_size=5)


@case
def time_distributed():
    model = keras.Sequential([keras.Input((4, 2)), layers.Conv1D(2, 2), layers.Flatten()])
    wrapped = model, layers.BatchNormalization(momentum=0.6), layers.MaxPooling1D()
    return branches((3, 4, 2), *map(layers.TimeDistributed, wrapped), batch_size=5)


@case
def plain_attention():
    return masked_branches(
        lambda embed: layers.Attention(True)([embed(), embed(1)], use_causal_mask=True),
        lambda embed: layers.Attention(True, "concat")([embed(), embed(1), embed(1)], return_attention_scores=True),
        lambda embed: layers.AdditiveAttention()([embed(), embed(1)]),
    )


@case
def grouped_query_attention():
    x, y = keras.Input(SEQUENCE), keras.Input((3, 4))
    gated = layers.GroupQueryAttention(3, 4, 2, use_gate=True, sliding_window=3)
    scored = layers.GroupQueryAttention(2, 3, 1, use_bias=False)
    outputs = gated(trained(x), x, use_causal_mask=True), scored(x, trained(y), return_attention_scores=True)
    return Case(model_of([x, y], outputs))


@case
def einsum_dense():
    return branches(
        SEQUENCE,
        layers.EinsumDense("abc,cde->abde", (5, 2, 3), "tanh", "de"),
        layers.EinsumDense("...c,cd->...d", 3, bias_axes="d"),
        layers.EinsumDense("ab...,bc->ac...", 2, bias_axes="c"),
        layers.EinsumDense("abc,bcd->ad", 3),
    )


@case
def reversible_embedding():
    words = keras.Input((5,), dtype="int32")
    tables = [layers.ReversibleEmbedding(6, 4, tied, "glorot_uniform", logit_soft_cap=2.0) for tied in (True, False)]
    return Case(model_of(words, [table(trained(table(words)), reverse=True) for table in tables]), padded_words())


@case
def ternary_dense_and_pipeline():
    pipeline = layers.Pipeline([layers.Dense(3, "tanh"), layers.Dense(2)])
    return branches(VECTOR, layers.TernaryDense(3), layers.TernaryDense(2, 0.3, "tanh"), pipeline)
