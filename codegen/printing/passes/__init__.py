"""Passes that make a graph ready to print. Their nodes belong to no builder, and are never simplified again."""
