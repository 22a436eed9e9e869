"""From data as people have it to `Transactions`.

A *format* turns a file into cells, *sniffing* settles a `Plan` from the first of them, and a *layout* follows the
plan and never guesses. All three are imported on first use, so that a `Plan` costs neither Numba nor Polars.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from rulebase.readers.options import ReadingOptions
from rulebase.readers.paths import expand_paths
from rulebase.readers.plan import Plan, check_alike
from rulebase.readers.recipe import Recipe as Recipe

if TYPE_CHECKING:
    import polars as pl

    from rulebase.data.transactions import Transactions

__all__ = ["Plan", "Reading", "ReadingOptions", "check_alike", "expand_paths", "read", "sniff"]


class Reading(NamedTuple):
    """`plan` is the one to remember: it has what this data settled, and none of the options for this run alone."""

    transactions: "Transactions"
    plan: Plan


def sniff(data: Any, plan: Plan) -> Plan:
    """The plan with the facts that the first file or table in `data` settles. A list settles none."""
    paths = expand_paths(data)
    return read(paths[0] if paths else data, plan, quiet=True).plan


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
    from collections import Counter
    from dataclasses import replace

    from rulebase.data.spellings import spelt_like
    from rulebase.readers.reading import read_by_recipe

    if isinstance(plan, Recipe):
        return Reading(*read_by_recipe(data, plan))
    run = plan.for_run(options or {})
    flat = run.shown()
    if facts := run.facts:
        flat |= {"seen_columns": facts.columns if facts.layout != "lines" else (), "seen_row_labels": facts.ignored}
        flat |= {"seen_separator": facts.separator, "seen_integers": facts.integers, "item_separator": facts.packing}
    transactions, recipe = read_by_recipe(data, Recipe.from_json(flat))
    tally = Counter(transactions.names.items())
    sources = tuple(each._replace(name_counts=tally) for each in transactions.sources)
    transactions = replace(transactions, name_counts=tally, sources=sources)
    if known is not None:
        transactions = spelt_like(transactions, known)
    return Reading(transactions, Plan(plan.options, plan.facts or Plan.from_json(recipe.to_json()).facts))
