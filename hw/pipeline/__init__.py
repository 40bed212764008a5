"""The pipeline machine: each operation on integers has its own logic, with registers placed for a clock."""
