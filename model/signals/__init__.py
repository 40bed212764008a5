"""The values that a block computes with, and the functions on them."""

import bittrue.model.signals.numpy_names  # noqa: F401  # fills signal.NUMPY_FUNCTIONS
