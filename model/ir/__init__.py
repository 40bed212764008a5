"""The graph: its operations and number formats, the passes over it, and its interpreter."""
