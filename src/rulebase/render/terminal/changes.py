"""What an update did, the most important first."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from rulebase.render.terminal import words
from rulebase.render.terminal.layout import Phrase, Row, Table, View, facts, heading, hint
from rulebase.render.terminal.summary import threshold

if TYPE_CHECKING:
    from polars import DataFrame

_IDS_SHOWN = 8
_CANDIDATES_EACH = 250
_MEASURES = ("count", "confidence", "lift")


class Listing(NamedTuple):
    """The frames of a `Change`."""

    concepts: "DataFrame"
    rules: "DataFrame"
    broken: "DataFrame"


def change_view(
    before: Mapping[str, Any], after: Mapping[str, Any], transactions: "DataFrame", listing: Listing | None, top: int
) -> View:
    """`before` and `after` are from `Model.info`. Without a listing, only the sizes are shown."""
    sizes = {name: words.step(f"{before[name]:,}", f"{after[name]:,}") for name in ("transactions", "concepts")}
    lines = {
        "transactions": sizes["transactions"] + _bracketed(_tally(transactions)),
        "threshold": words.step(threshold(before), threshold(after)),
        "concepts": sizes["concepts"] + _bracketed(_tally(listing.concepts) if listing else ""),
    }
    if listing is None:
        return [facts({**lines})]
    if transactions.is_empty() and listing.concepts.is_empty() and listing.rules.is_empty():
        return [facts({**lines}), *heading("Nothing changed.")]
    return [facts({**lines, "rules": _tally(listing.rules) or "none added or removed"}), *_sections(listing, top)]


def _tally(frame: "DataFrame") -> str:
    counts = Counter(dict(frame["status"].value_counts().iter_rows()))
    order = ("new", "added", "modified", "genitor", "removed", "moved")
    return ", ".join(
        words.counted(counts[status], status) if status == "genitor" else f"{counts[status]:,} {status}"
        for status in order
        if counts[status]
    )


def _bracketed(text: str) -> str:
    return f" ({text})" if text else ""


def _sections(listing: Listing, top: int) -> View:
    rules = listing.rules
    # An inexact rule with an empty antecedent only restates a support, and a broken rule has its own section.
    restates = (rules["antecedent"].list.len() == 0) & (rules["confidence"] < 1)
    repeats = (rules["status"] == "removed") & (rules["broken_by"].list.len() > 0)
    listed, status = ~restates & ~repeats, rules["status"]
    sections = {
        "Exact rules that broke": (listing.broken, listing.broken["status"].is_not_null()),
        "Rules added": (rules, listed & (status == "added")),
        "Other rules removed" if listing.broken.height else "Rules removed": (rules, listed & (status == "removed")),
        "Rules whose figures moved": (rules, listed & (status == "moved")),
    }
    view: View = []
    for title, (frame, wanted) in sections.items():
        if wanted.any():
            # By position, since filtering would copy the itemsets of millions of rules.
            candidates = frame[wanted.arg_true().head(top * _CANDIDATES_EACH)]
            part = f", the {top:,} most important" if candidates.height > top else ""
            view += [*heading(title + part), _table(_varied(candidates, top))]
    hints = {
        "Figures are before → after.": bool(view),
        "A rule can leave a basis and still hold, when it follows from others.": "removed" in status.filter(listed),
        "Rules that only restate a support are not shown.": restates.any(),
        "--top N shows more, and --output FILE writes all.": any(each.sum() > top for _, each in sections.values()),
        "--moved lists the rules that stayed while their figures changed.": not view,
    }
    return view + hint(" ".join(text for text, applies in hints.items() if applies))


def _varied(candidates: "DataFrame", top: int) -> "DataFrame":
    """One new habit brings hundreds of rules over the same items, so those with news in half their items go first."""
    shown, fresh = set[object](), []
    for antecedent, consequent in candidates.select("antecedent", "consequent").iter_rows():
        items = {*antecedent, *consequent}
        fresh.append(2 * len(items - shown) >= len(items))
        shown |= items if fresh[-1] else set()
    return candidates[sorted(sorted(range(len(fresh)), key=lambda position: not fresh[position])[:top])]


def _table(frame: "DataFrame") -> Table:
    rows = [
        Row(
            [_before_and_after(row, measure) for measure in _MEASURES],
            words.rule(row),
            _breakers(row["broken_by"]),
        )
        for row in frame.iter_rows(named=True)
    ]
    return Table([*_MEASURES, "rule"], rows)


def _before_and_after(row: Mapping[str, Any], measure: str) -> str:
    def at(when: str) -> str:
        # The library lets an implication hold while its antecedent never occurs; to a reader that is no figure.
        vacuous = measure == "confidence" and row[f"count_{when}"] == 0 and row[f"confidence_{when}"] == 1
        value = row[f"{measure}_{when}"]
        return "n/a" if vacuous or value is None else words.figure(measure, value)

    return words.step(at("before"), at("after"))


def _breakers(ids: list[object]) -> list[Phrase]:
    more = [f"and {len(ids) - _IDS_SHOWN:,} more"] if len(ids) > _IDS_SHOWN else []
    return [["  broken by", *words.itemset(ids[:_IDS_SHOWN]), *more]] if ids else []
