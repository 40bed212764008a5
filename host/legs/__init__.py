"""The ways to execute a job: the reference, each target, and a board."""
