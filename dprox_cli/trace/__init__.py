"""Results, and their HDF5 form."""
