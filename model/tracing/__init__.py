"""Runs a block's own code: on nodes to make its graph, and on doubles as the reference."""
