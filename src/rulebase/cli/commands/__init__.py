"""One command a file. None imports Polars or Numba before it runs."""
