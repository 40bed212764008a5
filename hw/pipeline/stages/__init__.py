"""Which clock cycle of a step each net belongs to."""
