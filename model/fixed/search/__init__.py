"""The search for the cheapest words that meet a tolerance."""
