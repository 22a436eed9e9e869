"""The one summary of a change. The terminal, the notebook and the page only format it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import polars as pl

from rulebase._core.errors import TooLargeError
from rulebase.analysis.changes.breakers import Culprit, broken_with_evidence
from rulebase.analysis.changes.comparison import Comparison
from rulebase.analysis.changes.concepts import ChangedConcepts
from rulebase.analysis.changes.periods import Periods, periods_of, wanted_of
from rulebase.analysis.changes.rules import Asked, ChangedRules
from rulebase.analysis.shifts.listing import shifts_frame
from rulebase.api.change import Change, ShiftFilters, comparison_of
from rulebase.data.thresholds import Share, exact_share
from rulebase.render.shifts import Row, Section, broken_section, shifts_section, verdict
from rulebase.render.terminal.words import counted
from rulebase.rules.bases.names import FINDINGS
from rulebase.rules.highlights import without_repeats
from rulebase.rules.query import Query
from rulebase.state.planning import Turnover

_COMPARED = {
    "add": "the {1:,} new transactions, compared with the {0:,} before",
    "removal": "the {1:,} transactions that stay, compared with the {0:,} removed",
    "own": "the {1:,} transactions that only the later model has, compared with the {0:,} that only the earlier has",
}
# The bases whose own exact rules are listed as broken. The others share those of the generic basis.
_OWN_EXACT_RULES = ("duquenne-guigues", "all")
# One new habit brings hundreds of rules over the same items, so those shown are chosen among this many times as many.
_CANDIDATES_EACH = 25


class Group(NamedTuple):
    """Some `rows` of `total` rules or concepts. A rule that broke has its row under `broken` alone."""

    heading: str
    total: int
    rows: Sequence[Row]


class ExactChange(NamedTuple):
    """Every difference in a basis and in the lattice, whether or not chance explains it."""

    sentences: list[str]
    rules: Sequence[Group] = ()
    concepts: Sequence[Group] = ()
    culprits: Sequence[Culprit] = ()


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


def change_summary(
    change: Change,
    n: int,
    basis: str | None = None,
    min_confidence: Share = 0.0,
    *,
    moved: bool = False,
    **filters: Unpack[ShiftFilters],
) -> ChangeSummary:
    """The counts, the first `n` shifts, and the broken rules that had evidence.

    The exact change comes with a `basis`, and also where it is the only news: for a formal context, which is no
    sample, and for a new threshold.
    """
    with comparison_of(change) as comparison:
        (old, new), (gone, come) = comparison.snapshots(), comparison.rows()
        turnover = comparison.tally or Turnover(come.counter.total, gone.counter.total)
        is_context, rows_moved = new.settings.plan.is_context, bool(gone.n or come.n)
        is_same = not rows_moved and (old.min_count, old.n_items) == (new.min_count, new.n_items)

        wanted = wanted_of(comparison, Query.of(**filters))
        periods = periods_of(comparison, wanted.vocabulary.labels)
        shifts, broken = shifts_frame(periods.sides, wanted), broken_with_evidence(old, come, wanted)
        shows_exact = not is_same and (basis or is_context or not rows_moved)
        asked = Asked(basis or "compact", min_confidence, filters, moved)
        is_sample = rows_moved and not is_context
        return ChangeSummary(
            _counts(comparison, turnover),
            "Nothing changed." if is_same else _verdict(periods, shifts.height) if is_sample else "",
            shifts_section(shifts if is_sample else shifts.clear(), n),
            broken_section(broken if is_sample else broken.clear(), n),
            _exact(comparison, n, asked) if shows_exact else None,
            is_context,
            is_same and turnover.skipped + turnover.too_old > 0,
            shifts,
        )


def _verdict(periods: Periods, n_shifts: int) -> str:
    if not periods.sides.totals.all():
        return "There are no other transactions to compare these with."
    return verdict(n_shifts, _COMPARED[periods.kind].format(*periods.sides.totals))


def _counts(comparison: Comparison, turnover: Turnover) -> list[str]:
    old, new = comparison.snapshots()
    fates = {
        "added": turnover.added,
        "removed": turnover.removed,
        "expired": turnover.expired,
        "too old for the window": turnover.too_old,
        "skipped as done before": turnover.skipped,
    }
    sizes = f"{old.n:,} → {new.n:,}" if old.n not in (0, new.n) else f"{new.n:,}"
    sentences = [f"Transactions: {sizes}" + (f" ({_tally(fates)})." if any(fates.values()) else ".")]
    if turnover.removed and new.settings.window is not None and comparison.tally:
        sentences.append("Transactions that had expired from the window do not return.")
    return sentences


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(n, kind) if kind == "genitor" else f"{n:,} {kind}" for kind, n in counts.items() if n)


def _exact(comparison: Comparison, n: int, asked: Asked) -> ExactChange:
    """Showing a change must not fail, so a refusal of the size guard becomes a sentence."""
    (old, new), exact, is_findings = comparison.snapshots(), ExactChange([]), asked.basis == FINDINGS
    if old.min_count != new.min_count and not is_findings:
        exact.sentences.append(f"Min count: {old.min_count:,} → {new.min_count:,}.")
    try:
        if not is_findings:
            concepts = ChangedConcepts(comparison)
            sizes = " → ".join(f"{each.lattice('concept').n:,}" for each in (old, new))
            sentence = f"Concepts: {sizes} ({_tally(concepts.totals) or 'no change'})."
            best = concepts.frame(n)
            groups = [
                Group(role, total, best.filter(status=role).to_dicts()) for role, total in concepts.totals.items()
            ]
            exact = ExactChange([*exact.sentences, sentence], concepts=groups)
        rules = ChangedRules(comparison, asked)
        subject = "Findings" if is_findings else f"Rules of the {asked.basis} basis"
        exact.sentences.append(f"{subject}: {_tally(rules.totals) or 'none added or removed'}.")
        best = _best(rules.unbroken(), n, comparison, asked)
        groups = [
            Group(status, total, _varied(best.filter(status=status), n)) for status, total in rules.totals.items()
        ]
        exact = exact._replace(rules=groups)
        return exact if is_findings else _with_broken(exact, comparison, n, asked)
    except TooLargeError as refusal:
        return exact._replace(sentences=[*exact.sentences, f"The change is too large to list. {refusal}"])


def _with_broken(exact: ExactChange, comparison: Comparison, n: int, asked: Asked) -> ExactChange:
    asked = asked._replace(
        basis=asked.basis if asked.basis in _OWN_EXACT_RULES else "generic", min_confidence=1, moved=False
    )
    broken = ChangedRules(comparison, asked).broken()
    group = Group("broken", broken.n, _varied(_best(broken, n, comparison, asked), n))
    sentences = [f"The new transactions broke {counted(broken.n, 'exact rule')}."] if broken.n else []
    return ExactChange(exact.sentences + sentences, [group, *exact.rules], exact.concepts, broken.culprits(n))


def _varied(rules: pl.DataFrame, n: int) -> list[dict[str, Any]]:
    itemsets = (antecedent + consequent for antecedent, consequent in rules["antecedent", "consequent"].iter_rows())
    return rules[without_repeats(itemsets, n)].to_dicts() if rules.height else []


def _best(rules: ChangedRules, n: int, comparison: Comparison, asked: Asked) -> pl.DataFrame:
    """A rule can leave a basis and still hold, when it has come to follow from others."""
    least = float(exact_share("min_confidence", asked.min_confidence))
    was_exact = (pl.col("confidence_before") == 1) & (pl.col("status") != "added")
    is_confident = pl.col("confidence_after") >= pl.when(was_exact).then(1.0).otherwise(least)
    is_frequent = pl.col("count_after") >= comparison.snapshots()[1].min_count
    return (
        rules.best(n * _CANDIDATES_EACH)
        .frame()
        .with_columns(still_holds=is_confident & is_frequent & (asked.basis != FINDINGS))
    )


def check_filters(change: Change, filters: Mapping[str, Any]) -> None:
    """Refuse an unknown item or a bad error rate at little cost, while an update can still be given up."""
    if filters:
        with comparison_of(change) as comparison:
            wanted_of(comparison, Query.of(**filters))
