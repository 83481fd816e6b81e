"""Sums of products."""

from op_case import bools, case, floats, ints, program

LARGE = ints(3, 3, low=-40000, high=40000)
BYTES = ints(3, 3, low=-128, high=128, dtype="int8")


def vectorized_product(keras, matrices, vectors):
    return keras.ops.vectorize(keras.ops.matmul, signature="(m,n),(n)->(m)")(matrices, vectors)


CASES = [
    case("matmul", floats(2, 3, 4), floats(2, 4, 5)),
    case("matmul", floats(2, 1, 3, 4), floats(3, 4, 2)),
    case("matmul", floats(4), floats(2, 4, 3, dtype="bfloat16")),
    case("matmul", floats(2, 0), floats(0, 3)),
    case("matmul", LARGE, LARGE),
    case("matmul", BYTES, BYTES),
    case("matmul", ints(2, 1, 3, 48), ints(2, 48, 5)),
    case("matmul", bools(3, 2), bools(2)),
    case("dot", floats(2, 3), floats(4, 3, 2)),
    case("dot", BYTES, BYTES),
    case("dot", floats(2, dtype="float16"), 3),
    case("vdot", floats(2, 3), floats(3, 2)),
    case("inner", floats(2, 3), floats(4, 3)),
    case("inner", ints(3, dtype="uint8"), ints(3, dtype="int8")),
    case("outer", floats(2), floats(2, 2)),
    case("tensordot", floats(2, 3, 4), floats(3, 4, 2)),
    case("tensordot", floats(2, 3, 4), floats(4, 5, 2), ((-1, 0), (0, 2))),
    case("tensordot", ints(2, 3), ints(3, 2), (0, 1)),
    case("tensordot", floats(2), floats(3), 0),
    case("tensordot", floats(2, 3), floats(3, 2)).refused("summed axes have sizes"),
    case("einsum", "bqhd,bkhd->bhqk", floats(2, 3, 2, 4), floats(2, 5, 2, 4)),
    case("einsum", "...ij, ...jK", floats(2, 1, 3, 4), floats(5, 4, 2)),
    case("einsum", "bi,ijk,bj,k->b", floats(2, 3), floats(3, 4, 2), floats(2, 4), floats(2)),
    case("einsum", "ijiki->kj", floats(2, 3, 2, 4, 2)),
    case("einsum", "ii", LARGE),
    case("einsum", "ab,ab,,c->ca", floats(2, 1), floats(2, 3), floats(), floats(4)),
    case("einsum", "ij,kj->ki", BYTES, BYTES),
    case("einsum", "ij,j", floats(2, 3), floats(2)).refused("'j' has the sizes 3 and 2"),
    case("einsum", "i->j", floats(2)).refused("no operand has 'j'"),
    case("kron", floats(2, 3), floats(2, 2)),
    case("kron", ints(2), floats(2, 3)),
    case("cross", floats(2, 3), floats(2, 3)),
    case("cross", floats(2, 4), floats(4, 3), axisa=0, axisc=0),
    case("cross", ints(2, 3), ints(2, 3), axis=0),
    case("trace", floats(2, 3, 4), 1, 1, 2),
    case("trace", BYTES, -1),
    case("correlate", floats(6), floats(3)),
    *[case("correlate", floats(n), floats(m), "same") for n, m in [(5, 4), (2, 5)]],
    case("correlate", ints(3), ints(4), "full"),
    case("cdist", floats(2, 3, 37), floats(2, 5, 37)),
    case("cdist", ints(2, 3, 2, dtype="uint8"), ints(4, 2, dtype="uint8")),
    program("vectorize", vectorized_product, floats(2, 1, 3, 4), floats(5, 4)),
]
