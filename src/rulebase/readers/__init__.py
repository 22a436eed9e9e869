"""From data as people have it to `Transactions`.

A *format* turns a file into a `Table`, and a *layout* turns tables into transactions. Both are imported on
first use, so that `Recipe` costs neither Numba nor Polars.
"""

from typing import TYPE_CHECKING, Any

from rulebase.readers.paths import expand_paths
from rulebase.readers.recipe import Recipe

if TYPE_CHECKING:
    from rulebase.transactions import Transactions

__all__ = ["Recipe", "expand_paths", "read"]


def read(data: Any, recipe: Recipe) -> "tuple[Transactions, Recipe]":
    """The transactions in `data`, and the recipe that reads later data the same way."""
    from rulebase.readers.iterables import read_iterable

    if paths := expand_paths(data):
        lines = [line for path in paths for line in path.read_text().splitlines()]
        separator = "," if any("," in line for line in lines) else None
        data = ([item.strip() for item in line.split(separator)] for line in lines if line.strip())
    return read_iterable(data), recipe
