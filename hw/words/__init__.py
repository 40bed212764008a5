"""Words of any width, in terms of the 32-bit integers that the fast and small machines have."""
