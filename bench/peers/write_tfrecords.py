"""Writes MNIST's training part into a folder twice: as arrays.npz, and as TFRecord shards in small/."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from task import read_idx

SHARDS = 8


def main() -> None:
    mnist, folder = map(Path, sys.argv[1:])
    images, labels = read_idx(mnist / "train-images-idx3-ubyte"), read_idx(mnist / "train-labels-idx1-ubyte")
    (folder / "small").mkdir(parents=True, exist_ok=True)
    np.savez(folder / "arrays.npz", x=images, y=labels)
    for shard in range(SHARDS):
        with tf.io.TFRecordWriter(str(folder / f"small/train-{shard:05}-of-{SHARDS:05}")) as writer:
            for image, label in zip(images[shard::SHARDS], labels[shard::SHARDS], strict=True):
                example = tf.train.Example()
                example.features.feature["image"].bytes_list.value.append(image.tobytes())
                example.features.feature["label"].int64_list.value.append(int(label))
                writer.write(example.SerializeToString())


if __name__ == "__main__":
    main()
