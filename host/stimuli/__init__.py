"""Input samples: generated, or read from files."""
