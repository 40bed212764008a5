"""How a diagram runs: its wires, what passes through each part, an order for the parts, and their integration."""
