"""What to say first about a model. The terminal, the notebook and the page only format this."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rulebase._core.messages import TooLargeError, counted, is_for_command
from rulebase.api.model import Model, snapshot_of
from rulebase.data.thresholds import Share
from rulebase.rules.highlights import choose_highlights, stopped_short
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot


class ModelSummary(NamedTuple):
    """A formal context has implications for entries. Other models have at least `n_findings` findings.

    An entry is a row of `highlights`, with its `antecedent_count` and a `sentence`.
    """

    is_context: bool
    noun: str
    entries: list[dict[str, Any]]
    n_findings: int
    has_more: bool
    notes: list[str]


def _entry(row: dict[str, Any], noun: str) -> dict[str, Any]:
    if (expected := row.get("expected")) is None:
        contrast = "with no exception"
    else:
        contrast = f"where {'less than 1' if expected < 1 else f'{expected:,.0f}'} would be expected"
    sentence, antecedent_count = f"{counted(row['count'], noun)}, {contrast}", round(row["count"] / row["confidence"])
    return {"family": [], **row, "antecedent_count": antecedent_count, "sentence": sentence}


def nothing_stands_out(snapshot: Snapshot, filters: Sequence[str] = (), between_groups: bool = False) -> str:
    threshold = snapshot.settings.threshold
    where = "" if threshold.kind == "auto" or snapshot.min_count <= 2 else f" at {threshold}"
    where = f" between the groups{where}" if between_groups else where
    loosen = f" among the rules that pass the filters. Loosen {' or '.join(filters)}" if filters else ""
    how = "--basis compact" if is_for_command() else "model.rules()"
    return f"Nothing stands out from chance{where}{loosen}. To list the exact rules of this data, use {how}."


def summary_of(snapshot: Snapshot, n: int, query: Query) -> ModelSummary:
    is_context = query.basis is not None
    noun = "object" if is_context else "row" if snapshot.vocabulary.is_table else "basket"
    frame, n_findings, has_more, searched_to = choose_highlights(snapshot, n, query)
    notes = [] if frame.height or is_context else [nothing_stands_out(snapshot)]
    notes += [] if searched_to is None else [stopped_short(searched_to)]
    entries = [_entry(row, noun) for row in frame.iter_rows(named=True)]
    return ModelSummary(is_context, noun, entries, n_findings, has_more, notes)


def model_summary(model: Model, n: int, min_confidence: Share = 0.0) -> ModelSummary:
    """The first n entries. A refusal by the size guard becomes a note."""
    snapshot = snapshot_of(model)
    is_context = snapshot.settings.plan.is_context
    query = Query.of("generic", at_least={"count": 1}) if is_context else Query.findings(min_confidence=min_confidence)
    try:
        return summary_of(snapshot, n, query)
    except TooLargeError as error:
        return ModelSummary(is_context, "transaction", [], 0, True, [str(error)])
