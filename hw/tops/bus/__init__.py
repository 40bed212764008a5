"""The tops that a processor or a stream connects to. Each wraps the parallel top, and so suits any machine."""
