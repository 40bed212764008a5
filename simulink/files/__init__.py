"""Reading and writing .slx and .mdl files."""
