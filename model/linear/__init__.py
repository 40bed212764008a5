"""Operating points, linear models and their frequency responses."""
