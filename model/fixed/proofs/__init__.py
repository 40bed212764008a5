"""Bounds that hold for every input in range: on values, and on errors."""
