"""What to say first about a model. The terminal, the notebook and the page only format this."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rulebase._core.errors import TooLargeError
from rulebase._core.spelling import is_for_command
from rulebase.api.model import Model, snapshot_of
from rulebase.data.items import Label
from rulebase.data.thresholds import Share
from rulebase.render.terminal.words import counted
from rulebase.rules.bases.names import FINDINGS
from rulebase.rules.groups import is_table
from rulebase.rules.highlights import choose_highlights, first_basis, stopped_short
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot


class Entry(NamedTuple):
    """A rule to read first. With a `family`, it is the best rule among those items, which all go together."""

    antecedent: list[Label]
    consequent: list[Label]
    family: list[Label]
    count: int  # type: ignore[assignment]
    antecedent_count: int
    confidence: float
    lift: float | None
    expected: float | None
    p_chance: float | None
    sentence: str
    measures: dict[str, Any]  # all columns of its row


class ModelSummary(NamedTuple):
    """A formal context has implications for entries. Other models have at least `n_findings` findings."""

    is_context: bool
    noun: str
    entries: list[Entry]
    n_findings: int
    has_more: bool
    notes: list[str]


def against_chance(count: int, expected: float, noun: str) -> str:
    """
    >>> against_chance(49, 9.2, "basket")
    '49 baskets, where 9 would be expected'
    """
    return f"{counted(count, noun)}, where {'less than 1' if expected < 1 else f'{expected:,.0f}'} would be expected"


def _entry(row: dict[str, Any], noun: str) -> Entry:
    count, expected = row["count"], row.get("expected")
    return Entry(
        row["antecedent"],
        row["consequent"],
        row.get("family", []),
        count,
        round(count / row["confidence"]),
        row["confidence"],
        row["lift"],
        expected,
        row.get("p_chance"),
        f"{counted(count, noun)}, with no exception" if expected is None else against_chance(count, expected, noun),
        row,
    )


def nothing_stands_out(snapshot: Snapshot, filters: Sequence[str] = (), between_groups: bool = False) -> str:
    threshold = snapshot.settings.threshold
    where = "" if threshold.kind == "auto" or snapshot.min_count <= 2 else f" at {threshold}"
    where = f" between the groups{where}" if between_groups else where
    loosen = f" among the rules that pass the filters. Loosen {' or '.join(filters)}" if filters else ""
    how = "--basis compact" if is_for_command() else "model.rules()"
    return f"Nothing stands out from chance{where}{loosen}. To list the exact rules of this data, use {how}."


def summary_of(snapshot: Snapshot, n: int, query: Query) -> ModelSummary:
    is_context = not query.is_for_findings
    noun = "object" if is_context else "row" if is_table(snapshot) else "basket"
    frame, n_findings, has_more, searched_to = choose_highlights(snapshot, n, query)
    notes = [] if frame.height or is_context else [nothing_stands_out(snapshot)]
    notes += [] if searched_to is None else [stopped_short(searched_to)]
    entries = [_entry(row, noun) for row in frame.iter_rows(named=True)]
    return ModelSummary(is_context, noun, entries, n_findings, has_more, notes)


def model_summary(model: Model, n: int, min_confidence: Share = 0.0) -> ModelSummary:
    """The first n entries. A refusal by the size guard becomes a note."""
    snapshot = snapshot_of(model)
    is_context = first_basis(snapshot) != FINDINGS
    query = Query("generic", at_least={"count": 1}) if is_context else Query(FINDINGS, min_confidence)
    try:
        return summary_of(snapshot, n, query)
    except TooLargeError as error:
        return ModelSummary(is_context, "transaction", [], 0, True, [str(error)])
