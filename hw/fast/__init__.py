"""The fast machine: pipelined units under microcode, fitted to one block."""
