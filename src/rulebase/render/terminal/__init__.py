"""Results for a person at a terminal. Views are lists of blocks, which `layout.show` prints.

Nothing here imports Polars or Numba, so the command can load it before it knows whether it needs them.
"""
