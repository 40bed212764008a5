"""State machines: their states and transitions, and one sample of them."""
