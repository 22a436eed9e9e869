"""The one summary of a change. The terminal, the notebook and the page only format it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase._core.itemsets import singletons
from rulebase._core.messages import TooLargeError, counted
from rulebase.analysis.changes.broken import Culprit, broken_with_evidence
from rulebase.analysis.changes.comparison import Comparison
from rulebase.analysis.changes.concepts import ChangedConcepts
from rulebase.analysis.changes.evidence import Evidence, evidence_of, search_in
from rulebase.analysis.changes.rules import RuleDiff, are_broken, status_totals
from rulebase.api.change import Change, ShiftKeywords, comparison_of
from rulebase.data.thresholds import Share, exact_share
from rulebase.data.transactions import Transactions
from rulebase.render.shifts import Section, broken_section, news_in, shifts_section, verdict
from rulebase.render.summary import noun_of
from rulebase.render.terminal.changes import LINES_SHOWN, as_text, change_view
from rulebase.rules.bases import BASES
from rulebase.rules.query import Query
from rulebase.rules.ranking import without_repeats
from rulebase.state.planning.edit import Turnover

_COMPARED = {
    "add": "",
    "repeat": " in the last add",
    "removal": " in {1:,} {2}s that stay, compared with the {0:,} removed",
    "own": " in the {1:,} {2}s that only the later model has, compared with the {0:,} that only the earlier has",
}
_ITEMS_NAMED = 3
# The bases whose own exact rules are listed as broken. The others share those of the generic basis.
_OWN_EXACT_RULES = ("duquenne-guigues", "all")
# One new habit brings hundreds of rules over the same items, so each that is shown is chosen from this many.
_CANDIDATES_EACH = 25


class Excerpt(NamedTuple):
    """Some `rows` of `total` rules or concepts."""

    heading: str
    total: int
    rows: Sequence[dict[str, Any]]


class ExactChange(NamedTuple):
    """Every difference in a basis and in the lattice, whether or not chance explains it."""

    sentences: list[str]
    rules: list[Excerpt]
    concepts: list[Excerpt]
    culprits: list[Culprit]


class ChangeSummary(NamedTuple):
    """`is_repeat` says that the update was made before, and so changed nothing."""

    sentences: list[str]
    verdict: str
    shifts: Section
    broken: Section
    exact: ExactChange | None
    is_context: bool
    is_repeat: bool
    shifts_frame: pl.DataFrame
    broken_frame: pl.DataFrame
    turnover: Turnover


def change_summary(
    change: Change,
    n: int,
    basis: str | None = None,
    min_confidence: Share = 0.0,
    *,
    moved: bool = False,
    broken: bool = False,
    **filters: Unpack[ShiftKeywords],
) -> ChangeSummary:
    """The counts, the first `n` shifts that are news, and for a table or on request the broken rules that had evidence.

    The exact change comes with a `basis`, and also where it is the only news: for a formal context, which is no
    sample, and for a new threshold.
    """
    with comparison_of(change) as comparison:
        (old, new), (gone, come) = comparison.snapshots(), comparison.rows()
        turnover = comparison.tally or Turnover(come.counter.total, gone.counter.total)
        is_context, rows_moved, noun = new.settings.plan.is_context, bool(gone.n or come.n), noun_of(new)
        is_same = not rows_moved and (old.min_count, old.n_items) == (new.min_count, new.n_items)

        search = search_in(comparison, Query.of(**filters))
        evidence, named = evidence_of(comparison, search), _naming(come, comparison, noun, f"{noun} ")
        of_items = {name: value for name, value in filters.items() if name != "between_groups"}
        lists_broken = (broken or new.vocabulary.is_table) and not is_context and not search.is_between_groups
        broken_rules = broken_with_evidence(old, come, search) if lists_broken else pl.DataFrame()
        shows_exact = not is_same and (basis or is_context or not rows_moved)
        query = Query.of(basis, min_confidence=min_confidence, **of_items)
        return ChangeSummary(
            _counts(comparison, turnover, noun, names_threshold=bool(shows_exact)),
            _verdict(evidence, noun, is_same) if is_same or (rows_moved and not is_context) else "",
            shifts_section(evidence.shifts.clear() if is_context else evidence.shifts, n, noun),
            broken_section(broken_rules, n, noun, named) if lists_broken else Section(""),
            _exact(comparison, n, query, moved, _naming(come, comparison, noun)) if shows_exact else None,
            is_context,
            is_same and turnover.skipped + turnover.absent + turnover.too_old > 0,
            evidence.shifts,
            broken_rules,
            turnover,
        )


def report_of(change: Change) -> str:
    return as_text(change_view(change_summary(change, LINES_SHOWN)))


def _naming(come: Transactions, comparison: Comparison, noun: str, before_id: str = "") -> Callable[[Any], str]:
    """Words for a new transaction by its id. Without one that the user gave, its line and its rarest items tell it."""

    @cache
    def positions() -> dict[Any, int]:
        return {id_: row for row, id_ in enumerate(come["id"])}

    @cache
    def item_counts() -> Ints:
        return comparison.counts(singletons(np.arange(len(come.labels))))[1]

    def named(id_: Any) -> str:
        if come["given"][row := positions()[id_]]:
            return f"{before_id}{id_}"
        rarest_first = sorted(come.rows.at(row).tolist(), key=item_counts().__getitem__)
        names, items = comparison.settings[1].names, come.labels[rarest_first].to_list()
        shown = [str(names.get(item, item)) for item in items[:_ITEMS_NAMED]] + ["…"] * (len(items) > _ITEMS_NAMED)
        where = f"a {noun}" if (line := come["line"][row]) is None else f"{noun} {line + 1:,} of its file"
        return f"{where} ({' + '.join(shown) or 'empty'})"

    return named


def _verdict(evidence: Evidence, noun: str, is_same: bool) -> str:
    n_news = news_in(evidence.shifts).height
    found = verdict(n_news, _COMPARED[evidence.kind].format(*evidence.totals, noun))
    if is_same:
        return f"Nothing changed. {found}" if n_news else "Nothing changed."
    if not all(evidence.totals):
        return f"There are no other {noun}s to compare these with."
    return "Nothing new beyond chance." if evidence.shifts.height and not n_news else found


def _counts(comparison: Comparison, turnover: Turnover, noun: str, names_threshold: bool) -> list[str]:
    (old, new), nouns = comparison.snapshots(), f"{noun.capitalize()}s"
    fates = {
        "added": turnover.added,
        "completed": turnover.completed,
        "removed": turnover.removed,
        "expired": turnover.expired,
        "too old for the window": turnover.too_old,
        "skipped as done before": turnover.skipped + turnover.absent,
    }
    sizes = f"{old.n:,} → {new.n:,}" if old.n not in (0, new.n) else f"{new.n:,}"
    sentences = [f"{nouns}: {sizes}" + (f" ({_tally(fates)})." if any(fates.values()) else ".")]
    if turnover.removed and new.settings.window is not None and comparison.tally:
        sentences.append(f"{nouns} that had expired from the window do not return.")
    if names_threshold and old.min_count != new.min_count:
        sentences.append(f"Min count: {old.min_count:,} → {new.min_count:,}.")
    return sentences


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(n, kind) if kind == "genitor" else f"{n:,} {kind}" for kind, n in counts.items() if n)


def _exact(comparison: Comparison, n: int, query: Query, moved: bool, named: Callable[[Any], str]) -> ExactChange:
    """Showing a change must not fail, so a refusal of the size guard becomes a sentence."""
    exact, basis = ExactChange([], [], [], []), query.basis
    try:
        if basis is None:
            _add_rules(exact, "Findings", comparison, n, query, moved)
        else:
            _add_concepts(exact, comparison, n)
            _add_rules(exact, f"Rules of the {basis.name} basis", comparison, n, query, moved)
            exact_basis = basis if basis.name in _OWN_EXACT_RULES else BASES["generic"]
            _add_broken(exact, comparison, n, Query(exact_basis, query.options).but(min_confidence=1))
    except TooLargeError as refusal:
        exact.sentences.append(f"The change is too large to list. {refusal}")
    for row in (row for group in exact.rules for row in group.rows):
        row["broken_by"] = [*map(named, row["broken_by"])]
    return exact._replace(culprits=[each._replace(id=named(each.id)) for each in exact.culprits])


def _add_concepts(exact: ExactChange, comparison: Comparison, n: int) -> None:
    old, new = comparison.snapshots()
    concepts = ChangedConcepts(comparison)
    sizes, best = " → ".join(f"{each.lattice('concept').n:,}" for each in (old, new)), concepts.frame(n)
    exact.sentences.append(f"Concepts: {sizes} ({_tally(concepts.totals) or 'no change'}).")
    for role, total in concepts.totals.items():
        exact.concepts.append(Excerpt(role, total, best.filter(status=role).to_dicts()))


def _add_rules(exact: ExactChange, title: str, comparison: Comparison, n: int, query: Query, moved: bool) -> None:
    diff = RuleDiff(comparison, query, moved)
    totals = status_totals(diff.rules)
    exact.sentences.append(f"{title}: {_tally(totals) or 'none added or removed'}.")
    # Those that broke have a list of their own, so here they only fill what room is left.
    broke = are_broken(diff.rules)
    best = pl.concat(diff.frame(diff.best(diff.rules.at(each), n * _CANDIDATES_EACH)) for each in (~broke, broke))
    best = best.with_columns(still_holds=_still_holds(query, comparison.snapshots()[1].min_count))
    for status, total in totals.items():
        exact.rules.append(Excerpt(status, total, _varied(best.filter(status=status), n)))


def _add_broken(exact: ExactChange, comparison: Comparison, n: int, query: Query) -> None:
    diff = RuleDiff(comparison, query)
    broken = diff.broken()
    best = diff.frame(diff.best(broken, n * _CANDIDATES_EACH)).with_columns(still_holds=False)
    if broken.n:
        caveat = "" if comparison.settings[1].plan.is_context else ", counting any that had held only by chance"
        exact.sentences.append(f"{counted(broken.n, 'exact rule')} broke{caveat}.")
    exact.rules.insert(0, Excerpt("broken", broken.n, _varied(best, n)))
    exact.culprits.extend(diff.culprits(broken, n))


def _varied(rules: pl.DataFrame, n: int) -> list[dict[str, Any]]:
    itemsets = (antecedent + consequent for antecedent, consequent in rules["antecedent", "consequent"].iter_rows())
    return rules[without_repeats(itemsets, n)].to_dicts() if rules.height else []


def _still_holds(query: Query, min_count: int) -> pl.Expr:
    """A rule can leave a basis and still hold, when it has come to follow from others. A finding cannot."""
    least = float(exact_share("min_confidence", query.options.get("min_confidence", 0)))
    was_exact = (pl.col("confidence_before") == 1) & (pl.col("status") != "added")
    is_confident = pl.col("confidence_after") >= pl.when(was_exact).then(1.0).otherwise(least)
    return is_confident & (pl.col("count_after") >= min_count) & (query.basis is not None)


def check_filters(change: Change, filters: Mapping[str, Any]) -> None:
    """Refuse an unknown item or a bad error rate at little cost, while an update can still be given up."""
    if filters:
        with comparison_of(change) as comparison:
            search_in(comparison, Query.of(**filters))
