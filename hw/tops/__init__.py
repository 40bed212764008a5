"""What a user's own design connects to."""
