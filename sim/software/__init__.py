"""Building and running the software targets and Structured Text."""
