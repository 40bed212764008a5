"""A float graph as equations that are cheap in fixed point."""
