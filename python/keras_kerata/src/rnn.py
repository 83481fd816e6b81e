"""Recurrent loops."""
