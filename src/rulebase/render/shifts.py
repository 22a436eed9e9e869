"""Shifts and broken rules as statements that need no knowledge of data mining. Every view formats these."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rulebase._core.messages import counted
from rulebase.render.terminal.words import percent

if TYPE_CHECKING:
    from polars import DataFrame

Row = Mapping[str, Any]
NO_SHIFT = "No change beyond chance."

# For each kind of shift, its label between periods and between segments.
_LABELS = {
    "appeared": ("New", "Only here"),
    "vanished": ("Gone", "Absent"),
    "more common": ("More common", "More common"),
    "less common": ("Less common", "Less common"),
    "link appeared": ("New link", "Link only here"),
    "link ended": ("Link ended", "Link absent"),
    "link strengthened": ("Stronger link", "Stronger link"),
    "link weakened": ("Weaker link", "Weaker link"),
}
# So many rules that one transaction broke are told as one. A rule with more exceptions is not that transaction's doing.
MANY_RULES, _FEW_EXCEPTIONS = 3, 3
# Up to this count, "1 of 1,083" says more than "0.092%".
_HANDFUL = 5


# Words, which bring their own spaces, and lists of items or ids for the view to cut. Only those hold users' text.
Statement = list[str | list[object]]


class Entry(NamedTuple):
    label: str
    statement: Statement


class Section(NamedTuple):
    """`total` counts shifts or rules, of which the entries leave out `n_left_out`."""

    heading: str
    total: int = 0
    entries: Sequence[Entry] = ()
    n_left_out: int = 0


def verdict(n_shifts: int, where: str) -> str:
    return f"{counted(n_shifts, 'shift')} beyond chance in {where}." if n_shifts else NO_SHIFT


def shifts_section(shifts: "DataFrame", n: int) -> Section:
    """What is news comes first."""
    best = shifts.sort("ongoing", maintain_order=True).head(n)
    return Section(
        "Shifts", shifts.height, [_shift(row) for row in best.iter_rows(named=True)], shifts.height - best.height
    )


def _among(rule: Row) -> Statement:
    return [" with ", rule["antecedent"]] if rule["antecedent"] else []


def _shift(row: Row) -> Entry:
    between_segments, now, before = "group" in row, row["confidence_after"], row["confidence_before"]
    statement: Statement = [row["consequent"]]
    among, way, n_before = _among(row), "up" if now > before else "down", row["antecedent_count_before"]
    if now:
        share = f"{row['count_after']:,} of {row['antecedent_count_after']:,}"
        statement += [f" in {percent(now)} of transactions", *among, f" ({share})"]
    else:
        statement += [f" in none of {counted(row['antecedent_count_after'], 'transaction')}", *among]
    if not before:
        statement.append(f", and in none of {n_before:,} {'elsewhere' if between_segments else 'before'}")
    else:
        was = f"{row['count_before']:,} of {n_before:,}" if row["count_before"] <= _HANDFUL else percent(before)
        statement.append(f", against {was} elsewhere" if between_segments else f", {way} from {was}")
    statement += ["; likewise ", row["also"]] if row["also"] else []
    label = f"Still {way}" if row["ongoing"] else _LABELS[row["kind"]][between_segments]
    return Entry(label, statement)


def broken_section(rules: "DataFrame", n: int) -> Section:
    """From rules with `broken_by` and those transactions' `sizes`. The worst transactions come first."""
    entries, waiting = list[Entry](), rules
    while len(entries) < n:
        is_isolated = waiting["broken_by"].list.len() <= _FEW_EXCEPTIONS
        breaches = waiting.filter(is_isolated).explode("broken_by", "sizes")
        culprit, n_rules = max(Counter(breaches["broken_by"]).items(), key=lambda pair: pair[1], default=(0, 0))
        if n_rules < MANY_RULES:
            break
        entries.append(_blamed(breaches.filter(broken_by=culprit)))
        waiting = waiting.filter(~(waiting["broken_by"].list.contains(culprit) & is_isolated))
    alone = [_broken(row) for row in waiting.head(n - len(entries)).iter_rows(named=True)]
    return Section("Rules that had always held, and broke", rules.height, entries + alone, waiting.height - len(alone))


def _blamed(breaches: "DataFrame") -> Entry:
    """The rules that one transaction broke."""
    example = breaches.row(0, named=True)
    blame = f" ({counted(example['sizes'], 'item')}) broke {breaches.height:,} rules, such as this one: "
    return Entry("Broken", ["Transaction ", [example["broken_by"]], blame, *_as_it_was(example)])


def _as_it_was(rule: Row) -> Statement:
    return [rule["consequent"], f" was in all {rule['count_before']:,} transactions", *_among(rule)]


def _broken(rule: Row) -> Entry:
    ids = rule["broken_by"]
    return Entry("Broken", [*_as_it_was(rule), f", but is not in transaction{'s' * (len(ids) > 1)} ", ids])
