"""The rule bases, one a file. Each is a view of a lattice, whole or in part."""
