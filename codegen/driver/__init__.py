"""What software needs of a bus top, made from its register map: the C driver and the SVD file."""
