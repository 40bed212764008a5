"""The arithmetic subset of the MATLAB language, interpreted on constants and on signals. It reaches nothing else."""
