"""Predictors in a table, where a condition is about a column."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Ragged, offsets_of
from rulebase._core.messages import InputError, notices, spelt
from rulebase.analysis.predictors.catalogue import Catalogue
from rulebase.analysis.predictors.conditions import column_named, comparable, n_rows, positions, rows_matching
from rulebase.analysis.predictors.outcomes import outcomes_in, target_column, unusable
from rulebase.analysis.predictors.search import OutcomeSearch, first_of_each_kind
from rulebase.analysis.predictors.shortlist import Found, ListOptions, short_list
from rulebase.data.items import Label
from rulebase.readers import Plan, Reading, read, read_table
from rulebase.readers.options import Options
from rulebase.readers.values import as_weights, written_out


def table_or_baskets(
    data: Any, plan: Plan, named: Sequence[Label], find_columns: Callable[[list[str]], object]
) -> pl.DataFrame | Reading:
    """A table comes with all its columns and rows, and unbinned. `named` are the items or conditions asked about.

    A table can look like baskets. It is a table after all if none of those is an item, and `find_columns` does not
    refuse its columns.
    """
    plain = plan.without("columns", "weight", "bins", "scale")
    if plan.layout != "one-hot" and (table := read_table(data, plain)) is not None:
        return table

    def table_after_all() -> pl.DataFrame | None:
        with suppress(InputError):
            if not plan.layout and (table := read_table(data, plain.updated(layout="categorical"))) is not None:
                find_columns(table.columns)
                return table
        return None

    try:
        baskets = read(data, plan)
    except InputError:
        if (table := table_after_all()) is None:
            raise
        return table
    if not named or max(map(baskets.vocabulary.find, named)) >= 0 or (table := table_after_all()) is None:
        return baskets
    return table


def predictors(
    table: pl.DataFrame, target: str, ignore: list[Label], options: Options, wanted: ListOptions
) -> pl.DataFrame:
    """The table has all its columns: those that `options` name are picked here, since the target need not be one."""
    name = target_column(target, table.columns)
    if options.bins or options.scale:
        raise InputError(f"Predictors learn their own cuts. Leave out {spelt('bins' if options.bins else 'scale')}.")
    named = _spelt_as_in(table, options.columns)
    weight = _spelt_as_in(table, [options.weight] if options.weight else [])
    barred = {name, *weight, *_spelt_as_in(table, [*ignore, *options.transaction])}
    usable = [each for each in named or table.columns if each not in barred]
    left_out = [] if named else unusable([table[each] for each in usable])
    if weight:
        table = table[written_out(as_weights(table[weight[0]], options.decimal).to_numpy())]
    values = comparable(table[name])
    if values.null_count() == len(values):
        raise InputError(f"No row has a value of {name!r}.")
    # A column with one value marks the cases, and is empty for the other rows.
    if values.has_nulls() and values.min() != values.max():
        notices.warning(f"Left out {values.null_count():,} of {len(values):,} rows, which have no value of {name!r}.")
        table = table.filter(values.is_not_null())
    outcomes = outcomes_in(table[name], target)
    attributes = pl.DataFrame([table[each] for each in usable if each not in left_out])
    # A frame without columns has no rows either.
    matching = partial(rows_matching, table=attributes if attributes.width else table)
    return short_list(partial(_findings, attributes), matching, outcomes, wanted, pl.String())


def holders(sides: pl.Series, table: pl.DataFrame) -> Ragged:
    """For each list of conditions, the rows that meet it."""
    matches = rows_matching(sides.cast(pl.List(pl.String)).to_list(), table)
    rows = np.concatenate([np.zeros(0, np.int32), *map(positions, matches)], dtype=np.int32)
    return Ragged(offsets_of(n_rows(matches)), rows)


def _findings(table: pl.DataFrame, rows: Ints, is_case: Flags, alpha: float) -> Found:
    if not table.width:
        return {}
    rows = np.sort(first_of_each_kind(rows, is_case))
    catalogue = Catalogue(table[rows])
    found = OutcomeSearch(catalogue, is_case[rows], catalogue.n, alpha).findings()
    return {tuple(str(catalogue.condition(each)) for each in rule): log_p for rule, log_p in found.items()}


def _spelt_as_in(table: pl.DataFrame, names: Iterable[Label]) -> list[str]:
    return [column_named(str(name), table.columns) for name in names]
