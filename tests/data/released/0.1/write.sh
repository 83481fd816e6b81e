#!/bin/sh
# usage, in this folder: write.sh KERATA, with the program of version 0.1
set -e
"$1" train dense:2 --data train.csv --target grade --categorical code,zip --epochs 3 --device cpu --output model.keras
"$1" predict model.keras --data new.csv --device cpu --output predictions.npy
