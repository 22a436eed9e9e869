"""One given rule, put to the tests of findings, and what explains it if it fails them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.arrays import ragged
from rulebase._engine import CandidateSets
from rulebase.rules.findings.columns import are_news
from rulebase.rules.findings.testing import RuleTests, rules_of
from rulebase.rules.improvement import best_shorter
from rulebase.rules.rules import Rules
from rulebase.state.snapshot import Snapshot
from rulebase.stats.circumstances import Circumstances
from rulebase.stats.null_model import NullModel
from rulebase.stats.significance import DEFAULT_ALPHA, LEAST_COUNT

# The tests count every subset with two items less, and no data has findings nearly this long.
_LONGEST_LEFT = 10


def verdict_on(snapshot: Snapshot, left: list[int], right: list[int]) -> list[pl.Expr]:
    """The columns of findings, and `explained_by`, whose values `docs/rules.md` lists."""
    figures: dict[str, float | None] = {"expected": None, "p_chance": None}
    cause: str | None = "form"
    if len(right) == 1 and 0 < len(left) <= _LONGEST_LEFT and snapshot.n:
        tests, rule = RuleTests(snapshot), _counted(snapshot, left, right[0])
        tested = tests.passing(rule, math.inf, math.inf)
        cause, expected = _cause(snapshot, tests, rule), tested["expected"].item()
        log_p = 0 if cause == "rarity" else tested["log_p"].item() + tests.log_correction(len(left) + 1)
        figures = {"expected": expected, "p_chance": math.exp(min(log_p, 0))}
        figures |= {"customers": tested["customers"].item()} if "customers" in tested.columns else {}
        if (values := snapshot.item_values) is not None:
            figures["worth"] = (rule.both_count.item() - expected) * values[right[0]]
    kinds = {name: pl.Int64 if name == "customers" else pl.Float64 for name in figures}
    columns = [pl.lit(value, kinds[name]).alias(name) for name, value in figures.items()]
    return [*columns, pl.lit(cause, pl.String).alias("explained_by")]


def _counted(snapshot: Snapshot, left: list[int], right: int) -> Rules:
    items = [*left, right]
    less_two = [set(items) - {one, other} for one in items for other in items if one != other]
    counts = snapshot.count(ragged(map(sorted, [items, *(set(items) - {one} for one in items), *less_two])))
    whole, without_one, without_two = np.split(counts, [1, 1 + len(items)])
    itemset = CandidateSets(
        np.array([items], np.int32), np.zeros(1), whole, without_one[None], without_two.reshape(1, len(items), -1)
    )
    return rules_of(itemset, snapshot.counter.item_counts).at(np.array([len(left)]))


def _cause(snapshot: Snapshot, tests: RuleTests, rule: Rules) -> str | None:
    items, count = rule.itemsets().values, rule.both_count.item()
    if count < LEAST_COUNT or snapshot.counter.item_counts[items].min() < tests.least_count:
        return "rarity"
    if not are_news(items[None], tests.columns.number_of, tests.restatements).item():
        return "restatement"
    if count * snapshot.n <= rule.left_count.item() * rule["right_count"].item():
        return "chance"
    shorter = best_shorter(rule.antecedents(), rule.consequents(), snapshot.count, snapshot.settings.max_size)
    if count / rule.left_count.item() <= shorter.item():
        return "shorter"
    cut = math.log(DEFAULT_ALPHA) - float(tests.log_correction(len(items)))
    failed = (cause for cause, null in _ever_stricter(tests.null) if not tests.passing(rule, cut, cut, null).n)
    cause = next(failed, None)
    return "shorter" if cause == "chance" and len(items) > 2 else cause


def _ever_stricter(null: NullModel) -> Iterator[tuple[str, NullModel]]:
    """Null models that each allow for one thing more, up to the whole one."""
    yield "chance", NullModel.fitted(null.item_counts, null.size_counts, by_size=False)
    yield "size", replace(null, circumstances=Circumstances())
    known = null.circumstances
    yield "customer", replace(null, circumstances=replace(known, periods=None, places=None))
    yield (
        "place" if "place" in known.allowed_for else "channel",
        replace(null, circumstances=replace(known, periods=None)),
    )
    yield "period", null
