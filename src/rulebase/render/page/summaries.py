"""What the page and the notebook views say about a model or a change."""

from collections import Counter
from typing import Any, NamedTuple

import polars as pl

from rulebase._core.errors import TooLargeError
from rulebase.api.change import Change
from rulebase.api.model import Model
from rulebase.data.thresholds import Share
from rulebase.render.diagrams.lattice_parts import occurring
from rulebase.render.terminal.words import counted

Row = dict[str, Any]
# The counts of a rule's sides, as shares: what a finding is compared with.
_SIDES = ("antecedent_support", "consequent_support")


def findings(model: Model, n: int, basis: str = "compact", min_confidence: Share = 0.0) -> list[Row]:
    """The highlights whose sides attract each other, with the `antecedent_count` of each."""
    rules = occurring(model).highlights(n, basis, min_confidence, measures=_SIDES).filter(pl.col("lift") > 1)
    return rules.with_columns(antecedent_count(model)).to_dicts()


def antecedent_count(model: Model) -> pl.Expr:
    count = (pl.col("antecedent_support") * model.n_transactions).round().fill_null(0)
    return count.cast(pl.Int32).alias("antecedent_count")


class Group(NamedTuple):
    """The first `rows` of `total` rules or concepts."""

    heading: str
    total: int
    rows: list[Row]

    @classmethod
    def of(cls, heading: str, frame: pl.DataFrame, n: int) -> "Group":
        return cls(heading, frame.height, frame.head(n).to_dicts())


class ChangeSummary(NamedTuple):
    sentences: list[str]
    rules: list[Group]
    concepts: list[Group]


def change_summary(
    change: Change, n: int, basis: str = "compact", min_confidence: Share = 0.0, *, moved: bool = False
) -> ChangeSummary:
    """A change in a few sentences, with the first `n` rules and concepts of each kind."""
    transactions, concepts = Counter(dict(change.transactions()["status"].value_counts().rows())), _concepts(change, n)
    sentences = [
        _tally("Transactions", {status: transactions[status] for status in ("added", "removed")}),
        _tally("Concepts", {group.heading: group.total for group in concepts}),
    ]
    try:
        broken = Group.of("broken", change.broken(), n)
        rules = _rules(change.rules(basis, min_confidence, moved=moved), n)
    except TooLargeError:
        return ChangeSummary([*sentences, "The rules are too many to compare."], [], concepts)
    sentences.append(_tally("Rules", {group.heading: group.total for group in rules}))
    if broken.total:
        sentences.append(f"The new transactions broke {counted(broken.total, 'exact rule')}.")
    return ChangeSummary(sentences, [broken, *rules], concepts)


def _concepts(change: Change, n: int) -> list[Group]:
    concepts = change.concepts()
    kinds = {status: pl.col("status") == status for status in ("new", "modified", "genitor", "removed")}
    kinds["genitor"] = pl.col("is_genitor")
    return [Group.of(heading, concepts.filter(kind), n) for heading, kind in kinds.items()]


def _rules(rules: pl.DataFrame, n: int) -> list[Group]:
    rules = rules.filter((pl.col("antecedent").list.len() > 0) | (pl.col("confidence") == 1))
    return [Group.of(status, rules.filter(status=status), n) for status in ("added", "removed", "moved")]


def _tally(subject: str, counts: dict[str, int]) -> str:
    parts = [counted(n, kind) if kind == "genitor" else f"{n:,} {kind}" for kind, n in counts.items() if n]
    return f"{subject}: {', '.join(parts) or 'no change'}."
