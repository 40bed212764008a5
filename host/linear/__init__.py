"""Linear systems brought in as blocks, and frequency responses measured on a leg."""
