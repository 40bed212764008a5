"""A verdict as text, a page, JSON and JUnit XML."""
