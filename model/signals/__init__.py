"""The values that a block computes with, and the functions on them."""
