"""The Structured Text target."""
