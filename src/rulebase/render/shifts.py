"""Shifts and broken rules as statements that need no knowledge of data mining. Every view formats these."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rulebase.render.terminal.words import counted, percent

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


class Names(NamedTuple):
    items: Sequence[object]


class Ids(NamedTuple):
    """All of them, for the view to cut."""

    ids: Sequence[object]


class Entry(NamedTuple):
    """The pieces of a statement bring their own spaces, and users' text is only ever in `Names` and `Ids`."""

    label: str
    statement: list[str | Names | Ids]
    row: Row


class Section(NamedTuple):
    """`total` counts shifts or rules, of which the entries leave out `n_left_out`."""

    heading: str
    total: int = 0
    entries: Sequence[Entry] = ()
    n_left_out: int = 0


def verdict(n_shifts: int, where: str) -> str:
    return f"{counted(n_shifts, 'shift')} beyond chance in {where}." if n_shifts else NO_SHIFT


def shifts_section(shifts: "DataFrame", n: int, heading: str = "Shifts") -> Section:
    """What is news comes first. The items that go on as they were are told in one line for each way."""
    news, ongoing = (shifts.filter(ongoing=each) for each in (False, True))
    entries = [_shift(row) for row in news.head(n).iter_rows(named=True)]
    reminders = list(_reminders(ongoing))
    links = ongoing.filter(ongoing["antecedent"].list.len() > 0)
    entries += [_shift(row)._replace(label="Ongoing") for row in links.head(n - len(entries)).iter_rows(named=True)]
    return Section(heading, shifts.height, entries + reminders, news.height + links.height - len(entries))


def _reminders(ongoing: "DataFrame") -> Iterator[Entry]:
    items = ongoing.filter(ongoing["antecedent"].list.len() == 0)
    rises = items["support_after"] > items["support_before"]
    for label, these in (("Still up", items.filter(rises)), ("Still down", items.filter(~rises))):
        if these.height:
            yield Entry(label, [Names(these["consequent"].list.first().to_list())], these.row(0, named=True))


def _shift(row: Row) -> Entry:
    between_segments, now, before = "group" in row, row["confidence_after"], row["confidence_before"]
    statement: list[str | Names | Ids] = [Names(row["consequent"])]
    among: list[str | Names | Ids] = [" with ", Names(row["antecedent"])] if row["antecedent"] else []
    if now:
        share = f"{row['count_after']:,} of {row['antecedent_count_after']:,}"
        statement += [f" in {percent(now)} of transactions", *among, f" ({share})"]
    else:
        statement += [f" in none of {counted(row['antecedent_count_after'], 'transaction')}", *among]
    if not before:
        statement.append(
            f", and in none of {row['antecedent_count_before']:,} {'elsewhere' if between_segments else 'before'}"
        )
    elif between_segments:
        statement.append(f", against {percent(before)} elsewhere")
    else:
        statement.append(f", {'up' if now > before else 'down'} from {percent(before)}")
    statement += ["; likewise ", Names(row["also"])] if row["also"] else []
    return Entry(_LABELS[row["kind"]][between_segments], statement, row)


def broken_section(rules: "DataFrame", n: int) -> Section:
    """From rules with `broken_by` and those transactions' `sizes`. The worst transactions come first."""
    entries, waiting = list[Entry](), rules
    while len(entries) < n and (culprit := _worst_culprit(waiting)):
        entries.append(culprit)
        waiting = waiting.filter(~(waiting["broken_by"].list.contains(culprit.row["id"]) & _are_isolated(waiting)))
    alone = [_broken(row) for row in waiting.head(n - len(entries)).iter_rows(named=True)]
    return Section("Rules that had always held, and broke", rules.height, entries + alone, waiting.height - len(alone))


def _are_isolated(rules: "DataFrame") -> Any:
    return rules["broken_by"].list.len() <= _FEW_EXCEPTIONS


def _worst_culprit(rules: "DataFrame") -> Entry | None:
    breaches = rules.filter(_are_isolated(rules)).explode("broken_by", "sizes")
    tally = breaches.group_by("broken_by", maintain_order=True).len().sort("len", descending=True, maintain_order=True)
    if tally.is_empty() or tally["len"][0] < MANY_RULES:
        return None
    id_, n_rules = tally.row(0)
    example = breaches.filter(broken_by=id_).row(0, named=True)
    blame = f" ({counted(example['sizes'], 'item')}) broke {n_rules:,} rules, such as this one: "
    row = {"id": id_, "n_items": example["sizes"], "n_rules": n_rules}
    return Entry("Broken", ["Transaction ", Ids([id_]), blame, *_as_it_was(example)], row)


def _as_it_was(rule: Row) -> list[str | Names | Ids]:
    among: list[str | Names | Ids] = [" with ", Names(rule["antecedent"])] if rule["antecedent"] else []
    return [Names(rule["consequent"]), f" was in all {rule['count_before']:,} transactions", *among]


def _broken(rule: Row) -> Entry:
    ids = rule["broken_by"]
    return Entry("Broken", [*_as_it_was(rule), f", but is not in transaction{'s' * (len(ids) > 1)} ", Ids(ids)], rule)
