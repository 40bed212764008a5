"""What decides the verdict, and finds the cause of a failure."""
