"""Fixed point: ranges, word lengths, and the lowering of a float graph to words."""
