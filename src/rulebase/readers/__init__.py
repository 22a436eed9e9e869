"""From data as people have it to `Transactions`.

A *format* turns a file into a `Table`, and a *layout* turns tables into transactions. Both are imported on
first use, so that `Recipe` costs neither Numba nor Polars.
"""

from typing import TYPE_CHECKING, Any

from rulebase._core.errors import notices
from rulebase.readers.paths import expand_paths
from rulebase.readers.recipe import Recipe

if TYPE_CHECKING:
    from rulebase.data.transactions import Transactions

__all__ = ["Recipe", "expand_paths", "read"]


def read(data: Any, recipe: Recipe) -> "tuple[Transactions, Recipe]":
    """The transactions in `data`, and the recipe that reads later data the same way."""
    from rulebase.readers.iterables import read_iterable
    from rulebase.readers.reshape import without_large, without_markers

    if paths := expand_paths(data):
        from rulebase.readers.reading import read_files

        transactions, recipe = read_files(paths, recipe)
    elif isinstance(data, list | tuple):
        transactions = without_markers(read_iterable(data), recipe.missing)
        if data and not recipe.is_settled and (recipe.item or recipe.columns or recipe.where or recipe.bins):
            notices.warning("A list is read as one transaction a row. Options for columns need a table.")
    else:
        from rulebase.readers.reading import read_object

        transactions, recipe = read_object(data, recipe)
    return without_large(transactions, recipe.max_items), recipe
