"""The model file and its parts. `docs/format.md` describes them.

`container` and `header` need neither Numba nor Polars, so that `rulebase info` answers at once.
"""
