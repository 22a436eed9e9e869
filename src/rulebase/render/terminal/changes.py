"""What an update did, and how two sets of transactions differ."""

from collections.abc import Sequence
from io import StringIO
from typing import TYPE_CHECKING

from rulebase._core.messages import counted
from rulebase.render import shifts
from rulebase.render.shifts import Entry, Section
from rulebase.render.terminal import words
from rulebase.render.terminal.layout import BLANK, Paragraph, Phrase, Row, TextTable, View, heading, hint, show

if TYPE_CHECKING:
    from rulebase.api.contrast import Contrast
    from rulebase.render.changes import ChangeSummary, ExactChange, Excerpt

LINES_SHOWN, _NAMES_SHOWN, _CULPRITS_SHOWN = 8, 3, 3
_MEASURES = ("count", "confidence", "lift")
_TITLES = {"broken": "Exact rules that broke", "added": "Added", "removed": "Removed", "moved": "Figures moved"}


def as_text(view: View) -> str:
    show(view, text := StringIO())
    return text.getvalue().removesuffix("\n")


def change_view(summary: "ChangeSummary") -> View:
    view: View = [Paragraph(" ".join(summary.sentences))]
    if summary.verdict:
        view += heading(summary.verdict) + _section_view(summary.shifts, "--shifts")
    if summary.broken.total and not summary.exact:
        view += heading(summary.broken.heading) + _section_view(summary.broken, is_labelled=False)
    return view + (_exact_view(summary.exact) if summary.exact else [])


def contrast_view(contrast: "Contrast", top: int) -> View:
    """Of two groups, each is the mirror of the other, so only the smaller is shown."""
    frame, column, sizes, total, is_table = contrast
    noun = "row" if is_table else "basket"
    if column is None:
        where = f" in the last {sizes['recent']:,} {noun}s, compared with the {total - sizes['recent']:,} before"
        title = shifts.verdict(frame.height, where) if frame.height else f"No change beyond chance{where}."
        return heading(title) + _section_view(shifts.shifts_section(frame, top, noun), "--output")
    groups, view = frame.partition_by("group", as_dict=True), View()
    if len(groups) == len(sizes) == 2 and sum(sizes.values()) == total:
        del groups[max(groups, key=lambda key: sizes[str(key[0])])]
    for (group,), own in groups.items():
        n = sizes[str(group)]
        where = f" in its {n:,} {noun}s, compared with the other {total - n:,}"
        view += heading(f"{column} {words.item(group)}: {shifts.verdict(own.height, where)}")
        view += _section_view(shifts.shifts_section(own, top, noun), "--output")
    alike = sorted(sizes.keys() - set(frame["group"]), key=lambda group: (-sizes[group], group))
    if alike:
        view += heading(f"No difference beyond chance where {column} is {_listing(alike, 'or')}.")
    return view


def _section_view(section: Section, export_option: str = "", is_labelled: bool = True) -> View:
    rows = [Row([entry.label if is_labelled else ""], _words(entry)) for entry in section.entries]
    export = f", and {export_option} FILE writes all" if export_option else ""
    more = Paragraph(f"Not shown: {section.n_left_out:,} of the {section.total:,}. --top N shows more{export}.", "dim")
    return [TextTable((), rows), more] if section.n_left_out else [TextTable((), rows)]


def _words(entry: Entry) -> Phrase:
    return "".join(piece if isinstance(piece, str) else _listing(piece) for piece in entry.statement).split(" ")


def _listing(values: Sequence[object], joint: str = "and") -> str:
    shown = values if len(values) == _NAMES_SHOWN + 1 else values[:_NAMES_SHOWN]
    more = [f"{len(values) - len(shown):,} more"] if len(values) > len(shown) else []
    *first, last = [*map(words.item, shown), *more]
    return f"{', '.join(first)} {joint} {last}" if first else last


def _exact_view(exact: "ExactChange") -> View:
    view: View = [BLANK, *map(Paragraph, exact.sentences)]
    for name, n_items, n_rules in exact.culprits[:_CULPRITS_SHOWN]:
        if n_rules >= shifts.MANY_RULES:
            view.append(Paragraph(f"{n_rules:,} were broken by {name}, with {counted(n_items, 'item')}."))
    for group in (group for group in exact.rules if group.rows):
        part = f", {len(group.rows):,} of {group.total:,}" if group.total > len(group.rows) else ""
        view += [*heading(_TITLES[group.heading] + part), _table(group)]
    is_cut = any(group.total > len(group.rows) for group in exact.rules)
    more = " --top N shows more, and --output FILE writes all." if is_cut else ""
    return view + (hint(f"Figures are before → after.{more}") if any(group.rows for group in exact.rules) else [])


def _table(group: "Excerpt") -> TextTable:
    rows = [Row([_step(row, name) for name in _MEASURES], words.rule(row), _notes(row)) for row in group.rows]
    return TextTable([*_MEASURES, "rule"], rows)


def _step(row: shifts.Row, measure: str) -> str:
    def at(when: str) -> str:
        # The library lets an implication hold while its antecedent never occurs; to a reader that is no figure.
        vacuous = measure == "confidence" and row[f"count_{when}"] == 0 and row[f"confidence_{when}"] == 1
        value = row[f"{measure}_{when}"]
        return "n/a" if vacuous or value is None else words.figure(measure, value)

    return words.step(at("before"), at("after"))


def _notes(row: shifts.Row) -> list[Phrase]:
    if row["broken_by"]:
        return [["  broken by", *_listing(row["broken_by"]).split(" ")]]
    return (
        [["  still holds, and follows from other rules"]] if row["status"] == "removed" and row["still_holds"] else []
    )
