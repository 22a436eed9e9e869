"""The steps from files or a table to transactions, in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from rulebase._core.errors import InputError, notices
from rulebase.data.transactions import Source, Transactions, join
from rulebase.readers import clues
from rulebase.readers.columns import Choice, choose_columns
from rulebase.readers.file import File, name_of
from rulebase.readers.formats import read_content
from rulebase.readers.header import as_table, named_columns
from rulebase.readers.iterables import read_iterable
from rulebase.readers.layouts import LAYOUTS
from rulebase.readers.memory import as_content
from rulebase.readers.prepare import prepare
from rulebase.readers.recipe import Recipe
from rulebase.readers.reshape import (
    one_row_per_id,
    relabelled,
    with_only,
    without_markers,
    without_unused_labels,
)
from rulebase.readers.table import Content, Finished, Grid, Table, listing


class Reading(NamedTuple):
    transactions: Transactions
    recipe: Recipe
    how: str


def read_files(paths: list[Path], recipe: Recipe) -> tuple[Transactions, Recipe]:
    parts = []
    read_alike: dict[str, list[str]] = {}
    for path in paths:
        name = name_of(path)
        with _blaming(name):
            part, recipe, how = _read(read_content(File(path, recipe.encoding), recipe), recipe, name)
            part = _with_uniform_labels(part, recipe)
            if recipe.layout != "lines":
                part = one_row_per_id(part, unite=False)
        parts.append(replace(part, sources=(Source(name, part.n),)))
        read_alike.setdefault(how, []).append(name)
    with _blaming(listing(map(name_of, paths), 3)):
        transactions = _completed(join(parts), recipe)
    for how, names in read_alike.items():
        notices.info(f"Read {names[0] if len(names) == 1 else f'{len(names)} files'} as {how}.")
    return transactions, recipe


def read_object(data: Any, recipe: Recipe) -> tuple[Transactions, Recipe]:
    """Read a table or a matrix, or else an iterable of transactions."""
    try:
        content = as_content(data, recipe)
        if not isinstance(content, Table | Finished):
            transactions = read_iterable(data) if content is None else content
            return without_markers(transactions, recipe.missing), recipe
        transactions, recipe, how = _read(content, recipe, "The table")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The table cannot be read: {error}") from error
    notices.info(f"Read {how}.")
    return _completed(transactions, recipe), recipe


def _completed(transactions: Transactions, recipe: Recipe) -> Transactions:
    return without_unused_labels(one_row_per_id(transactions, unite=recipe.layout == "lines"))


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Turn what goes wrong with a file into one message that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name}: The file is damaged or cannot be read: {cause}") from None


def _read(content: Content, recipe: Recipe, source: str) -> Reading:
    if isinstance(content, Finished):
        transactions, recipe, how = _from_finished(content, recipe)
    elif recipe.is_context and recipe.is_settled and not recipe.seen_columns:
        # A context's file says nothing about the layout of a table that is added to it.
        afresh = replace(recipe, layout=None, seen_integers=None)
        return _read(content, afresh, source)._replace(recipe=recipe)
    else:
        table, recipe = as_table(content, recipe) if isinstance(content, Grid) else (content, recipe)
        choice, recipe = choose_columns(table, recipe)
        transactions, recipe = LAYOUTS[str(recipe.layout)].read(prepare(table, choice, recipe, source), recipe)
        how = _description(table, choice, recipe)
    if not recipe.is_settled:
        recipe = replace(recipe, seen_integers=transactions.labels.dtype != pl.String)
    return Reading(transactions, recipe, how)


def _from_finished(content: Finished, recipe: Recipe) -> Reading:
    transactions, kind, layout = content
    description = LAYOUTS[layout].description
    if recipe.layout in ("lines", "categorical") or named_columns(replace(recipe, columns=())):
        raise InputError(
            f"This is {kind}, {description}, but the options or the earlier data call for a table with "
            f"the columns {listing(named_columns(recipe) or recipe.seen_columns or ['named in a header'])}."
        )
    if recipe.columns:
        labels = transactions.labels.cast(pl.String)
        if layout != "baskets" and (lacking := set(recipe.columns).difference(labels)):
            raise InputError(f"There is no column {min(lacking)!r}. The columns are: {listing(labels)}.")
        transactions = with_only(transactions, labels.is_in(recipe.columns).to_numpy())
    transactions = without_markers(transactions, recipe.missing)
    if transactions.declared or recipe.is_context:
        transactions = replace(transactions, declared=frozenset(transactions.labels))
    return Reading(transactions, replace(recipe, layout=recipe.layout or layout), f"{kind}, {description}")


def _with_uniform_labels(transactions: Transactions, recipe: Recipe) -> Transactions:
    """An item is the same however a file stores it: 7 as text or as a number, é as one character or two."""
    labels = transactions.labels
    uniform = labels.cast(pl.Int64 if recipe.seen_integers else pl.String, strict=False)
    if (changed := labels.filter(uniform.cast(labels.dtype).ne_missing(labels))).len():
        raise InputError(f"The items of the earlier data were integers, but {changed[0]!r} is not one.")
    if uniform.dtype == pl.String:
        uniform = uniform.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    if uniform.equals(labels, check_dtypes=True):
        return transactions
    declared = frozenset(uniform if transactions.declared else ())
    return replace(relabelled(transactions, uniform), declared=declared)


def _description(table: Table, choice: Choice, recipe: Recipe) -> str:
    parts = [table.kind, LAYOUTS[str(recipe.layout)].description]
    if recipe.transaction:
        parts.append(f"transactions by {' and '.join(recipe.transaction)}")
    if recipe.item or recipe.seen_columns:
        parts.append(f"items from {recipe.item or listing(choice.items.values(), 3)}")
    if recipe.item_separator:
        parts.append(f"split at {recipe.item_separator!r}")
    if passed := [name for name in choice.row_labels if not clues.is_unnamed(name)]:
        parts.append(f"without {listing(passed, 3)}")
    elif "Unnamed: 0" in choice.row_labels:
        parts.append("without the first column, which labels the rows")
    if recipe.where:
        parts.append(f"where {' and '.join(recipe.where)}")
    return ", ".join(parts)


def read_by_recipe(data: Any, recipe: Recipe) -> tuple[Transactions, Recipe]:
    from rulebase.readers.paths import expand_paths
    from rulebase.readers.reshape import without_large

    if paths := expand_paths(data):
        transactions, recipe = read_files(paths, recipe)
    elif isinstance(data, list | tuple):
        transactions = without_markers(read_iterable(data), recipe.missing)
        if data and not recipe.is_settled and (recipe.item or recipe.columns or recipe.where or recipe.bins):
            notices.warning("A list is read as one transaction a row. Options for columns need a table.")
    else:
        transactions, recipe = read_object(data, recipe)
    return without_large(transactions, recipe.max_items), recipe
