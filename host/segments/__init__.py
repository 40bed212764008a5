"""A leg segment's pictures and report, and its run on a board."""
