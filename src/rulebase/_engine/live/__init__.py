"""A lattice that takes and gives up one row at a time."""
