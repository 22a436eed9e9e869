"""The predictors of a target in a table or among baskets."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase._core.errors import InputError, notices
from rulebase._core.itemsets import count_marked, recode, take
from rulebase._core.spelling import spelt
from rulebase._engine import Rows
from rulebase.analysis.predictors.conditions import comparable
from rulebase.analysis.predictors.outcomes import Outcome, column_named, outcomes_in, parsed_target, unusable
from rulebase.analysis.predictors.reading import vocabulary_of
from rulebase.analysis.predictors.shortlist import Wanted, rules_for
from rulebase.analysis.predictors.sources import BasketSource, TableSource
from rulebase.data.items import Label
from rulebase.data.transactions import Transactions
from rulebase.readers.options import Options

# A weighted row is written out, so that some of what it stands for can be held out.
_MOST_WEIGHTED_ROWS = 20_000_000


def written_out(weights: Ints) -> Ints:
    """Each row's position, as often as its weight."""
    if weights.sum(dtype=np.float64) > max(_MOST_WEIGHTED_ROWS, len(weights)):
        raise InputError(f"For predictors, the weights may add up to {_MOST_WEIGHTED_ROWS:,} at most.")
    return np.arange(len(weights)).repeat(weights)


def in_table(table: pl.DataFrame, target: str, ignore: list[Label], options: Options, wanted: Wanted) -> pl.DataFrame:
    """The table has all its columns: those that `options` name are picked here, since the target need not be one."""
    asked = parsed_target(target, table.columns)
    name = asked.column
    if options.bins or options.scale:
        raise InputError(f"Predictors learn their own cuts. Leave out {spelt('bins' if options.bins else 'scale')}.")
    named, weight = (
        _spelt_as_in(table, options.columns),
        _spelt_as_in(table, [options.weight] if options.weight else []),
    )
    barred = {name, *weight, *_spelt_as_in(table, [*ignore, *options.transaction])}
    usable = [each for each in named or table.columns if each not in barred]
    left_out = [] if named else unusable([table[each] for each in usable])
    if weight:
        table = table[written_out(_weights(table[weight[0]]))]
    values = comparable(table[name])
    if values.null_count() == len(values):
        raise InputError(f"No row has a value of {name!r}.")
    # A column with one value marks the cases, and is empty for the other rows.
    if values.has_nulls() and values.min() != values.max():
        notices.warning(f"Left out {values.null_count():,} of {len(values):,} rows, which have no value of {name!r}.")
        table = table.filter(values.is_not_null())
    outcomes = outcomes_in(table[name], asked)
    source = TableSource(pl.DataFrame([table[each] for each in usable if each not in left_out]))
    return rules_for(source, outcomes, wanted, pl.String())


def _spelt_as_in(table: pl.DataFrame, names: Iterable[Label]) -> list[str]:
    return [column_named(str(name), table.columns) for name in names]


def _weights(column: pl.Series) -> Ints:
    weights = column.cast(pl.Float64, strict=False).to_numpy()
    if not (np.isfinite(weights) & (weights >= 0) & (weights == weights.round())).all():
        raise InputError(f"The weights in {column.name!r} must be whole numbers from 0 up.")
    return np.array(np.minimum(weights, _MOST_WEIGHTED_ROWS + 1), np.int64)


def in_baskets(batch: Transactions, target: Label, ignore: list[Label], wanted: Wanted) -> pl.DataFrame:
    vocabulary = vocabulary_of(batch)
    rows = batch.rows if batch.weights is None else take(batch.rows, written_out(batch.weights))
    codes, (item,) = np.arange(len(batch.labels)), vocabulary.codes([target])
    outcome = Outcome(vocabulary.shown[item], count_marked(rows, codes == item) > 0)
    codes[[item, *vocabulary.codes(ignore)]] = -1
    source = BasketSource(Rows(recode(rows, codes), len(codes)), vocabulary)
    return rules_for(source, [outcome], wanted, vocabulary.shown.dtype)
