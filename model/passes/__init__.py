"""Passes over the graph: each gives another graph, or finds a part of one."""
