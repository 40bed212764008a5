"""Runs a graph on numbers: the bit-true model, and what follows faults, coverage and slopes through it."""
