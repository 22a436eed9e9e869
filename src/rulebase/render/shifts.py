"""Shifts and broken rules as statements that need no knowledge of data mining. Every view formats these."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rulebase._core.messages import counted
from rulebase.render.terminal.words import figure, percent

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
    "fall ended": ("Back",),
    "rise ended": ("Rise over",),
    "replaced": ("Replaced", "Replaced"),
    "place opened": ("Place opened",),
    "place stopped": ("Place stopped",),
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


def verdict(n_shifts: int, where: str = "") -> str:
    return f"{counted(n_shifts, 'shift')} beyond chance{where}." if n_shifts else NO_SHIFT


def news_in(shifts: "DataFrame") -> "DataFrame":
    return shifts.filter(~shifts["ongoing"])


def shifts_section(shifts: "DataFrame", n: int, noun: str) -> Section:
    """The first `n` that are news, and one entry that names the ongoing ones."""
    news = news_in(shifts)
    entries = [_shift(row, noun) for row in news.head(n).iter_rows(named=True)]
    if ongoing := [_subject(row) for row in shifts.filter("ongoing").iter_rows(named=True)]:
        entries.append(Entry("Ongoing", [ongoing]))
    return Section("Shifts", news.height, entries, max(news.height - n, 0))


def _subject(row: Row) -> object:
    return row["place"] or " + ".join(map(str, row["antecedent"] + row["consequent"]))


def _among(rule: Row) -> Statement:
    return [" with ", rule["antecedent"]] if rule["antecedent"] else []


def _shift(row: Row, noun: str) -> Entry:
    statement: Statement = [[row["place"]] if row["place"] else row["consequent"]]
    if row["usual_week"] and not row["count_after"] and not row["antecedent"]:
        statement += [" and " if len(row["also"]) == 1 else ", ", row["also"]] if row["also"] else []
        usually = "after" if row["kind"] == "rise ended" else "usually"
        week = f"{usually} {figure('worth', row['usual_week'])} a week"
        statement.append(f": no sales for {counted(row['days'], 'day')}, {week}")
    else:
        statement += [*_now(row, noun), _before(row)]
        statement += ["; likewise ", row["also"]] if row["also"] else []
    statement += ["; replaced by ", row["replaced_by"]] if row["replaced_by"] else []
    if row["worth"]:
        statement.append(f"; worth {figure('worth', abs(row['worth']))} {'more' if row['worth'] > 0 else 'less'}")
    return Entry(_LABELS[row["kind"]]["group" in row], statement)


def _rises(row: Row) -> bool:
    return bool((row["confidence_after"] or 0) > (row["confidence_before"] or 0) and row["count_after"])


def _now(row: Row, noun: str) -> Statement:
    count, among = row["count_after"], row["antecedent_count_after"]
    since = f" since {row['since'].day} {row['since']:%B}" if row["since"] else ""
    if not _rises(row) and count <= _HANDFUL:
        return [f" in {count or 'none'} of {counted(among, noun)}", *_among(row), since]
    customers = f", {counted(row['customers'], 'known customer')}" if row["customers"] and _rises(row) else ""
    return [f" in {percent(count / among)} of {noun}s", *_among(row), f"{since} ({count:,} of {among:,}{customers})"]


def _before(row: Row) -> str:
    count, among, between_segments = row["count_before"], row["antecedent_count_before"], "group" in row
    if not count:
        return f", and in none of {among:,} {'elsewhere' if between_segments else 'before'}"
    was = f"{count:,} of {among:,}" if count <= _HANDFUL else percent(count / among)
    return f", against {was} elsewhere" if between_segments else f", {'up' if _rises(row) else 'down'} from {was}"


def broken_section(rules: "DataFrame", n: int, noun: str, named: Callable[[Any], str]) -> Section:
    """From rules with the ids that they were `broken_by`. The worst transactions come first."""
    entries, waiting = list[Entry](), rules
    while len(entries) < n:
        is_isolated = waiting["broken_by"].list.len() <= _FEW_EXCEPTIONS
        breaches = waiting.filter(is_isolated).explode("broken_by")
        culprit, n_rules = max(Counter(breaches["broken_by"]).items(), key=lambda pair: pair[1], default=(0, 0))
        if n_rules < MANY_RULES:
            break
        blame = f" broke {rules['broken_by'].list.contains(culprit).sum():,} of these rules, such as this one: "
        example = breaches.filter(broken_by=culprit).row(0, named=True)
        entries.append(Entry("Broken", [[named(culprit)], blame, *_as_it_was(example, noun)]))
        waiting = waiting.filter(~(waiting["broken_by"].list.contains(culprit) & is_isolated))
    alone = waiting.head(n - len(entries))
    for rule in alone.iter_rows(named=True):
        entries.append(Entry("Broken", [*_as_it_was(rule, noun), ", but is not in ", [*map(named, rule["broken_by"])]]))
    return Section("Rules that had always held, and broke", rules.height, entries, waiting.height - alone.height)


def _as_it_was(rule: Row, noun: str) -> Statement:
    return [rule["consequent"], f" was in all {rule['count_before']:,} {noun}s", *_among(rule)]
