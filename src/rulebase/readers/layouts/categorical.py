"""One column per attribute. The items are `column=value`."""

from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.errors import InputError
from rulebase.data.transactions import Transactions, factorize
from rulebase.readers import clues
from rulebase.readers.bins import Cut, binned, parse_bins
from rulebase.readers.prepare import Prepared
from rulebase.readers.recipe import Recipe, edges_text
from rulebase.readers.table import fold, listing
from rulebase.readers.values import as_text


def read(prepared: Prepared, recipe: Recipe) -> tuple[Transactions, Recipe]:
    frame, recipe = _with_bins(prepared.items, recipe)
    codes = np.empty(frame.shape, np.int32)
    labels = pl.Series(dtype=pl.String)
    for position, column in enumerate(frame):
        own_codes, values = factorize(as_text(column))
        codes[:, position] = own_codes + len(labels)
        labels.append(f"{column.name}=" + values)
    offsets = np.arange(frame.height + 1) * frame.width
    return prepared.identified(Transactions.from_codes(offsets, codes.ravel(), labels), recipe)


def _with_bins(frame: pl.DataFrame, recipe: Recipe) -> tuple[pl.DataFrame, Recipe]:
    """Ranges in place of numbers, and the recipe with their edges."""
    if not recipe.bins or frame.is_empty():
        return frame, recipe
    kept = []
    for name, cut in _cuts(frame, recipe).items():
        ranges, edges = binned(frame.get_column(name), cut, recipe.decimal)
        frame = frame.with_columns(ranges.alias(name))
        kept.append(edges_text(name, edges) if edges else f"{name}={cut}")
    return frame, replace(recipe, bins=tuple(kept))


def _cuts(frame: pl.DataFrame, recipe: Recipe) -> dict[str, Cut]:
    given, cuts = parse_bins(recipe.bins), {}
    if isinstance(count := given.pop("", None), int):
        for column in frame:
            values = as_text(column.unique()).drop_nulls()
            if len(values) > count and clues.are_numbers(values.head(1000).to_list()):
                cuts[column.name] = count
    spelling = {fold(name): name for name in frame.columns}
    if others := [name for name in given if fold(name) not in spelling]:
        raise InputError(f"--bins names {listing(others)}, but the items come from: {listing(frame.columns)}.")
    return cuts | {name if name in frame else spelling[fold(name)]: cut for name, cut in given.items()}
