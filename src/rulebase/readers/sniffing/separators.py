"""The characters that may separate the cells of a text file, each with the doubt that the lines alone cast on it."""

import re
from itertools import product

from rulebase.readers.file import DataFile
from rulebase.readers.job import Job
from rulebase.readers.layouts.baskets import literal_items
from rulebase.readers.sniffing.doubts import (
    FEWEST_ROWS,
    GRAVE,
    JUDGED,
    MANY,
    MOST_TITLE_ROWS,
    NEARLY_ALL,
    SLIGHT,
)
from rulebase.readers.sniffing.headers import row_naming

# A comma comes last, as the likeliest to stand inside a cell.
MARKS = "\t;|,"
# ASCII's unit separator, which stands in no line: a line is one cell.
_WHOLE_LINE = "\x1f"
_QUOTED = re.compile(r'"[^"]*"')
_NUMBERS = re.compile(r"\d+(\s+\d+)*")
_COLONS = re.compile(r"\d+::")
_LABELLED = re.compile(r"([\w #-]+):(?!\d\d\b)[^:]*")


def without_double_colons(file: DataFile) -> DataFile:
    """MovieLens separates its cells by `::`, and a separator is one character. A tab takes its place."""
    if not file.first_lines or not all(map(_COLONS.match, file.first_lines)):
        return file
    tabbed = file.with_text(file.text.replace("::", "\t"), file.n_before)
    tabbed.head = file.head.replace("::", "\t")
    del tabbed.first_lines
    return tabbed


def separators(file: DataFile, job: Job) -> dict[str, float]:
    given = job.options.separator
    usual = given or (job.facts.separator if job.facts else None)
    if given and job.facts is None:
        return {given: 0}
    if declared := re.match(r"sep=([ -~\t])\n", file.head, re.IGNORECASE):
        return {declared[1]: 0}
    if mark := _by_expected_columns(file.first_lines, job, (usual or "") + MARKS + " "):
        return {mark: 0}
    lines = [_QUOTED.sub("q", line) if '"' in line else line for line in file.first_lines]
    if mark := _by_form_of_lines(file.first_lines, lines, given):
        return {mark: 0}
    splits = {mark: sum(mark in line for line in lines) for mark in {*MARKS, " ", usual or " "}}
    most = max(splits[mark] for mark in MARKS)
    even = [mark for mark in MARKS if splits[mark] > MANY * most and _cuts_evenly(lines, mark)]
    # A later file may have another separator, but a stray mark does not change it.
    may_stay = given or (usual != " " and (usual in even or not even))
    if usual and may_stay and (2 * splits[usual] > most or 2 * most <= len(lines) * bool(given)):
        return {usual: 0}
    if usual and job.knows([line for line in lines[:JUDGED] if not set(MARKS).isdisjoint(line)]):
        return {usual: 0}  # The marks are parts of items, as in `salt, coarse`.
    if most:
        rivals = [mark for mark in MARKS if splits[mark] > MANY * most]
        return {mark: GRAVE * (1 - splits[mark] / most + bool(even and mark not in even)) for mark in rivals}
    if usual:
        return {usual: 0}
    if splits[" "]:
        return {",": 0, " ": SLIGHT} if _may_be_names(lines, file.suffix) else {" ": 0}
    # The first lines hold one item each.
    return {next((mark for mark in MARKS + " " if mark in file.text), ","): 0}


def _by_form_of_lines(written: list[str], lines: list[str], given: str | None) -> str | None:
    """Lists as Python prints them, `T1: a, b`, and FIMI's numbers."""
    if all(line[0] in "[{(" and literal_items(line) is not None for line in written[:JUDGED]):
        return _WHOLE_LINE
    labels = [match[1] if (match := _LABELLED.fullmatch(line)) else None for line in lines[:JUDGED]]
    if None not in labels and len(set(labels)) == len(labels) > 1:
        return ":"
    spaced, tabbed = (sum(mark in line for line in lines) for mark in " \t")
    are_numbers = sum(map(bool, map(_NUMBERS.fullmatch, lines))) >= NEARLY_ALL * len(lines)
    if are_numbers and 2 * spaced > (len(lines) if given else tabbed):
        # An id and a tab may stand before the numbers.
        return "\t" if all(line.count("\t") == 1 and " " not in line.partition("\t")[0] for line in lines) else " "
    return None


def _cuts_evenly(lines: list[str], mark: str) -> bool:
    counts = [line.count(mark) for line in lines]
    return len(lines) >= FEWEST_ROWS and counts[-1] > 0 and counts.count(counts[-1]) >= NEARLY_ALL * len(lines)


def _by_expected_columns(lines: list[str], job: Job, marks: str) -> str | None:
    """The mark that cuts the most expected column names out of one of the first lines."""
    expected = list({name for name in job.expected if not name.isdecimal()})
    if not expected:
        return None
    marks = marks if len(expected) > 1 else marks.replace(" ", "")
    cuts = [(line, mark) for line, mark in product(lines[:MOST_TITLE_ROWS], dict.fromkeys(marks)) if mark in line]
    at = row_naming([line.replace('"', "").split(mark) for line, mark in cuts], expected, min(2, len(expected)))
    return None if at is None else cuts[at][1]


def _may_be_names(lines: list[str], suffix: str) -> bool:
    """Items meet in many combinations. Words that do not may be the parts of one name, as in `whole milk`."""
    distinct = set(lines)
    words = [word for line in distinct for word in line.split()]
    are_words = sum(word.isalpha() and len(word) > 2 for word in words) >= (1 - MANY) * len(words)
    if len(lines) >= 2 * len(distinct):
        return are_words and len(set(words)) >= NEARLY_ALL * len(distinct) > 1
    return are_words and len(lines) > 1 and suffix in (".csv", ".tsv") and len(set(words)) >= NEARLY_ALL * len(words)
