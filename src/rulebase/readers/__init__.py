"""From data as people have it to `Transactions`.

A *format* turns a file into cells, *sniffing* settles a `Plan` from the first of them, and a *layout* follows the
plan and never guesses. All three are imported on first use, so that a `Plan` costs neither Numba nor Polars.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from rulebase.readers.options import ReadingOptions
from rulebase.readers.paths import expand_paths
from rulebase.readers.plan import Plan, check_alike

if TYPE_CHECKING:
    import polars as pl

    from rulebase.data.transactions import Transactions

__all__ = [
    "Plan",
    "Reading",
    "ReadingOptions",
    "announce",
    "check_alike",
    "expand_paths",
    "read",
    "read_table",
    "sniff",
]


class Reading(NamedTuple):
    """`plan` is the one to remember: it has what this data settled, and none of the options for this run alone."""

    transactions: "Transactions"
    plan: Plan


def sniff(data: Any, plan: Plan) -> Plan:
    """The plan with the facts that the first file or table in `data` settles. A list settles none."""
    from rulebase.readers import reading

    return reading.sniff(data, plan)


def read(
    data: Any,
    plan: Plan,
    options: Mapping[str, Any] | None = None,
    *,
    known: "pl.Series | None" = None,
    extra: str | None = None,
    partial: bool = False,
    quiet: bool = False,
) -> Reading:
    """The transactions in `data`, which is sniffed first if the plan is not settled.

    `options` hold for this run only. Items come in the kind and spelling of the `known` ones. The column `extra`
    holds no items, but goes to `Transactions.extra`. With `partial`, a table may lack columns that the plan names.
    """
    from rulebase.readers import reading
    from rulebase.readers.job import Job

    run = plan.for_run(options) if options else plan
    transactions, facts = reading.read(data, Job(run, known, extra, partial, quiet))
    # A run in another layout settles nothing for later ones.
    is_alike = facts is not None and (plan.facts is None or facts.layout == plan.layout)
    return Reading(transactions, type(plan)(plan.options, facts) if is_alike and facts != plan.facts else plan)


def read_table(data: Any, plan: Plan, like: "Mapping[str, pl.DataType] | None" = None) -> "pl.DataFrame | None":
    """A table of one case a row with its numbers, dates and text typed, or None if `data` holds baskets.

    Columns that `like` names get its types, so that later rows are read as the first were.
    """
    from rulebase.readers import typed

    return typed.read_table(data, plan, like or {})


def announce(what: str, plan: Plan, first: "Transactions", n_items: int) -> None:
    """Say how data was read, with the first transaction of `first`, so that a wrong reading is plain at once."""
    from rulebase.readers import reading

    reading.announce(what, plan, first, n_items)
