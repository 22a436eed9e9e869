"""What is to be foretold, and which columns may foretell it."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints
from rulebase._core.messages import InputError, listing, notices, spelt, unknown
from rulebase.analysis.predictors.catalogue import cuts_of
from rulebase.analysis.predictors.conditions import (
    EQUALITIES,
    Operator,
    RuleCondition,
    Value,
    comparable,
    is_comparable,
    parsed,
    rows_meeting,
    written,
)
from rulebase.readers.sniffing.headings import CUSTOMERS, role_of
from rulebase.readers.table import ColumnNames

# A target with more values than this is refused, since one list cannot have a rule for each.
_MOST_VALUES = 100
# A column with more numbers is a measurement. Its outcomes are its two ends, each of about this share of the rows.
_MOST_NUMBERS, _END = 20, 0.25
# A cut that is one step rounder may miss that share by so much more.
_WORTH_OF_ROUNDNESS = 0.03
# Fewer rows can all differ by chance.
_LEAST_ROWS_FOR_IDS = 20
_NAME_OF_AN_ID = re.compile(r"(?i:(^|[^a-z])(id|key|index|unnamed|row)([^a-z]|$))|[a-z](Id|ID)$")


class Outcome(NamedTuple):
    name: str | int
    is_case: Flags


def target_column(target: str, columns: Collection[str]) -> str:
    """A target is a column, or a condition on one."""
    return ColumnNames(columns).get(target) or parsed(target, columns).column


def outcomes_in(column: pl.Series, target: str) -> list[Outcome]:
    """The one outcome that the target names in its column, or one for each value, the rarest first."""
    values = comparable(column)
    if ColumnNames([column.name]).get(target) is not None:
        return _each_value(values)
    _, operator, value = parsed(target, [column.name])
    text = written(value).strip()
    if operator in EQUALITIES and not _outcome(column, Operator.IS, text).is_case.any():
        raise unknown(f"value of {column.name}", text, map(written, values.drop_nulls().unique().sort()))
    return [_outcome(column, operator, text)]


def _outcome(column: pl.Series, comparison: Operator, value: Value) -> Outcome:
    condition = RuleCondition(column.name, comparison, value)
    return Outcome(str(condition), rows_meeting(condition, column))


def _each_value(values: pl.Series) -> list[Outcome]:
    counts = values.drop_nulls().alias("value").value_counts().sort("count", "value")
    if values.dtype != pl.String and counts.height > _MOST_NUMBERS:
        return _both_ends(values)
    if counts.height > _MOST_VALUES:
        example = spelt("target", f"{values.name}={counts['value'][-1]}")
        raise InputError(
            f"The column {values.name!r} has {counts.height:,} different values. Say which is meant, as in {example}."
        )
    return [_outcome(values, Operator.IS, value) for value in counts["value"]]


def _both_ends(values: pl.Series) -> list[Outcome]:
    rising = values.drop_nulls().sort().to_numpy()
    cuts, fineness = cuts_of(rising)
    below = rising.searchsorted(cuts) / len(rising)
    high, low = (np.argmin(abs(share - _END) + _WORTH_OF_ROUNDNESS * fineness) for share in (1 - below, below))
    return [_outcome(values, Operator.AT_LEAST, cuts[high].item()), _outcome(values, Operator.BELOW, cuts[low].item())]


def kinds_of(outcomes: Sequence[Outcome]) -> Ints:
    """The number of each row's outcome, from 1 up, or 0 for none."""
    return np.asarray(sum(number * outcome.is_case for number, outcome in enumerate(outcomes, 1)))


def restating(attributes: pl.DataFrame, outcomes: Sequence[Outcome], n_units: int) -> list[str]:
    """The columns that settle every row's outcome by themselves, as a branch does its city. The user is told."""
    kinds = pl.Series(kinds_of(outcomes))
    # The first rows rule most columns out.
    likely = [each for each in attributes if _settles(each.head(1000), kinds.head(1000), n_units)]
    names = [each.name for each in likely if _settles(each, kinds, n_units)]
    if not names or kinds.n_unique() == 1:
        return []
    notices.warning(
        f"{listing(map(repr, names))} {'each give' if names[1:] else 'gives'} the outcome away in every row, "
        "and will be used only if nothing else stands out."
    )
    return names


def _settles(column: pl.Series, kinds: pl.Series, n_units: int) -> bool:
    """Whether each value has one outcome. Texts must recur, and numbers or dates have each outcome in one range."""
    pairs = pl.DataFrame({"value": comparable(column), "kind": kinds}).unique().sort("value")
    if not pairs["value"].is_unique().all():
        return False
    if pairs["value"].dtype == pl.String:
        return 2 * pairs.height <= n_units
    return len(pairs.drop_nulls()["kind"].rle()) <= kinds.n_unique()


def say_left_out(columns: Sequence[pl.Series]) -> None:
    ids = [repr(column.name) for column in columns if is_comparable(column)]
    others = [repr(column.name) for column in columns if not is_comparable(column)]
    if ids:
        notices.warning(f"Left out {listing(ids)}, which only {'identify' if ids[1:] else 'identifies'} a row.")
    if others:
        notices.warning(f"Left out {listing(others)}, since a condition needs one number, date or text in each row.")


def customer_in(table: pl.DataFrame) -> list[str]:
    """The first column that is headed like a customer's id and has many values that recur. The user is told."""
    for column in filter(is_comparable, table):
        is_headed = role_of(column.name) in CUSTOMERS
        if is_headed and column.n_unique() >= _LEAST_ROWS_FOR_IDS and not is_identifier(column):
            notices.info(f"Took {column.name!r} as the customer, whose rows are not independent of each other.")
            return [column.name]
    return []


def is_identifier(column: pl.Series) -> bool:
    """Text or whole numbers that hardly ever repeat. Numbers must also count the rows, or be named like ids."""
    if not (column.dtype == pl.String or column.dtype.is_integer()):
        return False
    known = column.drop_nulls()
    # The first rows of most columns repeat enough to settle it.
    if len(known) < _LEAST_ROWS_FOR_IDS or any(
        each.n_unique() < 0.95 * len(each) for each in (known.head(1000), known)
    ):
        return False
    if column.dtype == pl.String:
        return comparable(known).dtype == pl.String
    if _NAME_OF_AN_ID.search(column.name):
        return True
    numbers = known.cast(pl.Float64).to_numpy()
    return bool((numbers[1:] > numbers[:-1]).all() or numbers.max() - numbers.min() < 1.1 * len(numbers))
