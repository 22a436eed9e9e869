"""Making a lattice: from rows, or from other lattices."""
