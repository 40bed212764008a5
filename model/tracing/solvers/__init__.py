"""The methods that move continuous states over a period."""
