"""The host's side of a board: finding, programming and talking to it."""
