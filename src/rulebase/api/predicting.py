"""The rules that foretell an outcome, and the rows that meet rules."""

import numbers
from typing import Any, Unpack

import polars as pl

from rulebase._core.messages import InputError, spelt
from rulebase.analysis.predictors import baskets, tables
from rulebase.analysis.predictors.conditions import parsed
from rulebase.analysis.predictors.outcomes import target_column
from rulebase.analysis.predictors.shortlist import ListOptions
from rulebase.analysis.questions import read_alike
from rulebase.api.keywords import checked
from rulebase.api.model import Model, snapshot_of
from rulebase.data.items import Label
from rulebase.data.thresholds import Share, exact_share, whole_number
from rulebase.readers import Plan, ReadingOptions
from rulebase.rules.query import item_list
from rulebase.state.interrupts import interruptible
from rulebase.stats.significance import DEFAULT_ALPHA, checked_alpha


@interruptible
def predictors(
    data: Any,
    target: Label,
    *,
    top: int = 12,
    max_antecedent: int = 4,
    holdout: Share = 0.25,
    alpha: float = DEFAULT_ALPHA,
    overlapping: bool = False,
    **options: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """A short list of rules that together foretell the `target`. It is empty if nothing stands out.

    The target is a value (`"Class=sick"`), a comparison (`"price>=100"`), a whole column, or an item among baskets.
    The share `holdout` of the rows is kept from the search, and gives the columns that start with `test_`.
    Copies of a row, and the rows of one `customer`, are no new evidence and stay on one side of that split.
    `ignore` names columns or items that no rule may use. With `overlapping`, the rules need not complement each other.

    >>> import polars as pl
    >>> ages = [20 + row % 60 for row in range(600)]
    >>> people = pl.DataFrame({"age": ages, "retired": ["yes" if age >= 65 else "no" for age in ages]})
    >>> rulebase.predictors(people, "retired=yes")["antecedent", "rows", "test_precision"].rows()
    [(['age ≥ 65'], 150, 1.0)]
    """
    ignored = item_list(() if (ignore := options.pop("ignore", None)) is None else ignore)
    plan = Plan.from_options(**checked(predictors, options))
    wanted = ListOptions(
        whole_number("top", top, 1),
        whole_number("max_antecedent", max_antecedent, 1),
        float(exact_share("holdout", holdout)),
        checked_alpha(alpha),
        overlapping,
    )
    if wanted.holdout == 1:
        raise InputError(f"{spelt('holdout')} must leave some rows to search.")
    if not isinstance(target, str | numbers.Integral):
        raise InputError(f"{spelt('target')} must name a column, a value or an item, not {target!r:.60}.")
    found = tables.table_or_baskets(data, plan, [target], lambda columns: target_column(str(target), columns))
    if isinstance(found, pl.DataFrame):
        return tables.predictors(found, str(target), ignored, plan.options, wanted)
    return baskets.predictors(found, target, ignored, wanted)


@interruptible
def matches(
    rules: pl.DataFrame, data: Any, model: Model | None = None, **options: Unpack[ReadingOptions]
) -> pl.DataFrame:
    """The position of each `row` of the data and each `rule` whose left side it meets, rule by rule.

    `rules` come from `predictors`, or they are rules or itemsets of the `model`, which then says how to read the data.

    >>> import polars as pl
    >>> rulebase.matches(pl.DataFrame({"antecedent": [["age ≥ 65"]]}), pl.DataFrame({"age": [70, 30, 66]})).rows()
    [(0, 0), (2, 0)]
    """
    sides, given = _left_sides(rules), checked(matches, options)
    if model is not None:
        snapshot = snapshot_of(model)
        holders = baskets.holders(sides, read_alike(snapshot, data, given), snapshot.vocabulary)
    else:
        plan, named = Plan.from_options(**given), sides.explode(empty_as_null=False).drop_nulls().unique().to_list()
        found = tables.table_or_baskets(
            data, plan, named, lambda names: [parsed(str(each), names) for each in named], keep_strays=True
        )
        if isinstance(found, pl.DataFrame):
            holders = tables.holders(sides, found)
        else:
            holders = baskets.holders(sides, found.transactions, found.vocabulary)
    return pl.DataFrame({"row": holders.values, "rule": holders.owners()}, {"row": pl.Int64, "rule": pl.Int64})


def _left_sides(rules: Any) -> pl.Series:
    """What a row must meet: a rule's antecedent, or an itemset's items. Codes come first, as names change."""
    for name in ("antecedent_codes", "antecedent", "codes", "items") if isinstance(rules, pl.DataFrame) else ():
        if rules.schema.get(name) == pl.List:
            side: pl.Series = rules[name]
            return side
    raise InputError("rules must be a Polars frame with a list column antecedent or items.")
