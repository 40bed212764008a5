"""The public functions that run, compare and export a block."""
