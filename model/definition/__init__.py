"""What a block is: its parameters, ports and state."""
