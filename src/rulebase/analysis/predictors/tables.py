"""Predictors in a table, where a condition is about a column."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, Ragged, offsets_of
from rulebase._core.messages import InputError, notices, spelt
from rulebase.analysis.predictors.catalogue import Catalogue
from rulebase.analysis.predictors.conditions import (
    Operator,
    column_named,
    comparable,
    is_comparable,
    n_rows,
    positions,
    rows_matching,
)
from rulebase.analysis.predictors.outcomes import (
    Outcome,
    customer_in,
    is_identifier,
    outcomes_in,
    restating,
    say_left_out,
    target_column,
)
from rulebase.analysis.predictors.sampling import Units, copies_in_table, customers_as_units
from rulebase.analysis.predictors.search import OutcomeSearch
from rulebase.analysis.predictors.shortlist import Found, ListOptions, short_list
from rulebase.data.customers import as_customers
from rulebase.data.items import Label
from rulebase.readers import Plan, Reading, read, read_table
from rulebase.readers.options import Options
from rulebase.readers.values import as_weights, written_out
from rulebase.stats.significance import log_correction

# The search sees at most this many cases, and as many other rows. The list is then chosen and measured on all.
_MOST_OF_A_KIND = 30_000


def table_or_baskets(
    data: Any,
    plan: Plan,
    named: Sequence[Label],
    find_columns: Callable[[list[str]], object],
    keep_strays: bool = False,
) -> pl.DataFrame | Reading:
    """A table comes with all its columns and rows, and unbinned. `named` are the items or conditions asked about.

    A table can look like baskets. It is a table after all if none of those is an item, and `find_columns` does not
    refuse its columns.
    """
    plain = plan.without("columns", "weight", "bins", "scale", "customer")
    table_in = partial(read_table, data, keep_strays=keep_strays)
    if plan.layout != "one-hot" and (table := table_in(plain)) is not None:
        return table

    def table_after_all() -> pl.DataFrame | None:
        with suppress(InputError):
            if not plan.layout and (table := table_in(plain.updated(layout="categorical"))) is not None:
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
    if options.bins or options.scale:
        raise InputError(f"Predictors learn their own cuts. Leave out {spelt('bins' if options.bins else 'scale')}.")
    if options.columns_for("within"):
        raise InputError(f"In a table, a place is a column like any other. Leave out {spelt('within')}.")
    name, named = target_column(target, table.columns), _spelt_as_in(table, options.columns)
    weight = _spelt_as_in(table, [options.weight] if options.weight else [])
    given, ignored = options.columns_for("customer"), _spelt_as_in(table, ignore)
    customer = customer_in(_without(table, [name, *weight, *named])) if given is None else _spelt_as_in(table, given)
    others = _without(table, [name, *weight, *customer, *_spelt_as_in(table, options.transaction)])
    unusable = [column.name for column in others if not is_comparable(column) or is_identifier(column)]
    say_left_out([others[each] for each in unusable if not named and each not in ignored])
    barred = ignored if named else ignored + unusable
    usable = [each for each in dict.fromkeys(named) or others.columns if each in others and each not in barred]
    if weight:
        table = table[written_out(as_weights(table[weight[0]], options.decimal).to_numpy())]
    if not target.endswith((Operator.MISSING, Operator.KNOWN)):
        table = _with_target(table, name)
    if customer:
        ids = table[customer[0]]
        units = customers_as_units(as_customers((ids if ids.dtype.is_integer() else comparable(ids)).cast(pl.String)))
    else:
        # Columns that no rule may use still tell rows apart, but an id does not: a copy gets a new one.
        describing = [each for each in others.columns if each in usable or each not in unusable]
        units = copies_in_table(_only(table, describing), table[name], options.repeats)
    outcomes, attributes = outcomes_in(table[name], target), _only(table, usable)
    restated = [] if named or wanted.overlapping else restating(attributes, outcomes, units.n)

    def search(rows: Ints, outcome: Outcome) -> Found:
        among = partial(_findings, rows=rows, outcome=outcome, n_outcomes=len(outcomes), units=units, wanted=wanted)
        return among(_without(attributes, restated)) or among(_only(attributes, restated))

    return short_list(search, partial(rows_matching, table=table), outcomes, units, wanted, pl.String())


def _with_target(table: pl.DataFrame, name: str) -> pl.DataFrame:
    values = comparable(table[name])
    if values.null_count() == len(values):
        raise InputError(f"No row has a value of {name!r}.")
    # A column with one value marks the cases, and is empty for the other rows.
    if not values.has_nulls() or values.min() == values.max():
        return table
    notices.warning(f"Left out {values.null_count():,} of {len(values):,} rows, which have no value of {name!r}.")
    return table.filter(values.is_not_null())


def holders(sides: pl.Series, table: pl.DataFrame) -> Ragged:
    """For each list of conditions, the rows that meet it."""
    matches = rows_matching(sides.cast(pl.List(pl.String)).to_list(), table)
    rows = np.concatenate([np.zeros(0, np.int32), *map(positions, matches)], dtype=np.int32)
    return Ragged(offsets_of(n_rows(matches)), rows)


def _findings(
    table: pl.DataFrame, rows: Ints, outcome: Outcome, n_outcomes: int, units: Units, wanted: ListOptions
) -> Found:
    if not table.width:
        return {}
    rows = np.sort(np.concatenate([rows[outcome.is_case[rows] == kind][:_MOST_OF_A_KIND] for kind in (True, False)]))
    catalogue, customers = Catalogue(table[rows]), units.numbers[rows] if units.are_customers else None
    lengths = np.arange(wanted.max_antecedent) + 1
    # Each outcome has tests of its own.
    corrections = log_correction(len(catalogue.conditions), lengths, shortest=1) + np.log(n_outcomes)
    found = OutcomeSearch(catalogue, outcome.is_case[rows], customers, corrections, wanted.alpha).findings()
    return {tuple(str(catalogue.conditions[each]) for each in rule): log_p for rule, log_p in found.items()}


def _only(table: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Polars' own `select` and `drop` would take a name such as * for a pattern."""
    return pl.DataFrame([table[name] for name in names])


def _without(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return _only(table, (name for name in table.columns if name not in names))


def _spelt_as_in(table: pl.DataFrame, names: Iterable[Label]) -> list[str]:
    return [column_named(str(name), table.columns) for name in names]
