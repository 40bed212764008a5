"""A graph of integers as a circuit with no registers but its state."""
