"""Saving all of a run of `fit`, and going on from there."""

from keras_kerata.backup.callback import BackupAndRestore

__all__ = ["BackupAndRestore"]
