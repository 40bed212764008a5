"""What the printers share: statements, names, and templates."""
