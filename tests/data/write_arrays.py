"""Writes arrays as NumPy does into a folder, and checks those that Kerata has put there. Used by io_test.cpp."""

import os
import sys

import numpy as np

os.chdir(sys.argv[1])

counting = np.arange(24).reshape(2, 3, 4)
variants = {
    f"{code}{order}{layout}": np.array(counting, dtype=order + code, order=layout)
    for code in ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "g"]
    for order in "<>"
    for layout in "CF"
}
np.savez("plain.npz", **variants)
np.savez_compressed("compressed.npz", **variants)
for version in (1, 2, 3):
    with open(f"version{version}.npy", "wb") as file:
        np.lib.format.write_array(file, counting, version=(version, 0))

halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
halves = halves[~np.isnan(halves)]
np.savez("odd.npz", scalar=2.5, empty=np.zeros((0, 3)), halves=halves, widened=halves.astype(np.float32))
np.save("negative.npy", np.array([-1, -(2**31)], dtype=np.int64))
np.save("huge_label.npy", np.array([1, 2**32 + 1]))
np.save("huge_float.npy", np.array([1e300]))
np.save("complex.npy", np.array([1j]))
np.save("text.npy", np.array(["cat"]))
np.save("records.npy", np.zeros(2, dtype=[("a", "f4")]))
np.savez("pickle.npz", x=np.array([{}], dtype=object))

assert np.array_equal(np.load("kerata.npy"), counting)
ours = np.load("kerata.npz")
assert sorted(ours) == ["bool", "float32", "int32", "uint32", "uint8"]
for name, array in ours.items():
    assert array.dtype == name and np.array_equal(array, counting.astype(name)), name
