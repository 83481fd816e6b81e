"""Draws random functional models, with their data. `model.draw` is the way in."""
