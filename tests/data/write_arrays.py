"""Writes arrays as NumPy does into a folder, and checks those that Kerata has put there. Used by io_test.cpp."""

import os
import sys
import zipfile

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

numbers = counting + 1j * counting[::-1]
complexes = {
    f"{code}{order}{layout}": np.array(numbers, dtype=order + code, order=layout)
    for code in ["c8", "c16", "G"]
    for order in "<>"
    for layout in "CF"
}
np.savez("complex.npz", parts=np.stack([numbers.real, numbers.imag], axis=-1), **complexes)

large = np.lib.format.open_memmap("large.npy", mode="w+", dtype=np.float32, shape=(1 << 14, 1 << 10))
large[0, 0], large[-1, -1] = 1, 2
large.flush()

halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
halves = halves[~np.isnan(halves)]
np.savez("odd.npz", scalar=2.5, empty=np.zeros((0, 3)), halves=halves, widened=halves.astype(np.float32))
np.save("negative.npy", np.array([-1, -(2**31)], dtype=np.int64))
np.save("huge_label.npy", np.array([1, 2**32 + 1]))
np.save("huge_float.npy", np.array([1e300]))
np.save("dates.npy", np.array(["2001-01-01"], dtype="M8[D]"))
np.save("text.npy", np.array(["cat"]))
np.save("records.npy", np.zeros(2, dtype=[("a", "f4")]))
np.savez("pickle.npz", x=np.array([{}], dtype=object))

# With this limit, a small archive gets the records that one of over 4 GB would.
zipfile.ZIP64_LIMIT = 0
np.savez_compressed("zip64.npz", **variants)
with open("zip64.npz", "rb") as file:
    assert b"PK\x06\x06" in file.read()

assert np.array_equal(np.load("kerata.npy"), counting)
ours = np.load("kerata.npz")
assert sorted(ours) == ["bool", "float32", "int32", "uint32", "uint8"]
for name, array in ours.items():
    assert array.dtype == name and np.array_equal(array, counting.astype(name)), name
