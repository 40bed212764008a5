"""The graph: its operations, number formats and ports, and how its nodes are made."""
