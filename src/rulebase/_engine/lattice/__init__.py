"""A finished lattice, and what can be read from it without any row."""
