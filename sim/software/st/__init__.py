"""A strict machine for portable Structured Text: it runs what every PLC runs alike, and refuses the rest."""
