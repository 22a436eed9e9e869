"""A function for each command. None imports Polars or Numba before it runs."""
