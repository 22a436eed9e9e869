"""Which character separates the cells of a text file."""

import csv
import re

from rulebase._core.errors import InputError
from rulebase.readers.file import File
from rulebase.readers.header import known_columns
from rulebase.readers.recipe import Recipe
from rulebase.readers.table import fold

# In a tie the first wins, as a comma is the likeliest to stand inside a cell.
_MARKS = "\t;|,"
_QUOTED = re.compile(r'"[^"]*"')
_NUMBERS = re.compile(r"\d+(\s+\d+)*")


def choose_separator(file: File, recipe: Recipe) -> str:
    lines = [_QUOTED.sub("q", line) for line in file.first_lines]
    given, usual = recipe.separator, recipe.separator or recipe.seen_separator
    if given and not recipe.is_settled:
        return given
    if declared := re.match(r"sep=([ -~\t])\n", file.head, re.IGNORECASE):
        return declared[1]
    if mark := _by_known_columns(file.first_lines, recipe, (usual or "") + _MARKS + " "):
        return mark
    if usual and (given or usual != " ") and _splits(lines, usual) * 2 > max(_splits(lines, mark) for mark in _MARKS):
        return usual
    if _splits(lines, " ") and sum(bool(_NUMBERS.fullmatch(line)) for line in lines) >= 0.9 * len(lines):
        return given if given and given != " " and _splits(lines, " ") < len(lines) / 2 else " "
    mark = max(_MARKS, key=lambda mark: _splits(lines, mark))
    if _splits(lines, mark) > (len(lines) / 2 if given else 0):
        return mark
    if usual:
        return usual
    if _splits(lines, " "):
        _refuse_names_with_spaces(lines, file.suffix)
        return " "
    # The first lines hold one item each.
    return next((mark for mark in _MARKS + " " if mark in file.text), ",")


def _splits(lines: list[str], mark: str) -> int:
    return sum(mark in line for line in lines)


def _by_known_columns(lines: list[str], recipe: Recipe, marks: str) -> str | None:
    """The mark that cuts the most known column names out of one of the first lines."""
    known = {fold(name) for name in known_columns(recipe) if not name.isdecimal()}
    if not known:
        return None

    def score(mark: str) -> int:
        rows = (next(csv.reader([line[:100_000]], delimiter=mark)) for line in lines[:30] if mark in line)
        return max((len(known.intersection(map(fold, row))) for row in rows), default=0)

    best = max(marks, key=score)
    return best if score(best) >= min(2, len(known)) and (best != " " or len(known) > 1) else None


def _refuse_names_with_spaces(lines: list[str], suffix: str) -> None:
    """Items meet in many combinations. Words that do not may be the parts of one name, as in `whole milk`."""
    distinct = set(lines)
    words = [word for line in distinct for word in line.split()]
    if len(lines) < 2 or sum(word.isalpha() and len(word) > 2 for word in words) < 0.7 * len(words):
        return
    lines_repeat = len(lines) > len(distinct) and sum(" " in line for line in distinct) > 1
    like_names = len(words) <= 2 * len(distinct) or not "".join(words).islower()
    never_mix = like_names and len(set(words)) > 0.85 * len(words) and (suffix in (".csv", ".tsv") or lines_repeat)
    like_a_catalogue = len(lines) >= 2 * len(distinct) >= 20 and len(set(words)) >= 0.9 * len(distinct)
    if never_mix or like_a_catalogue:
        example = next(line for line in lines if " " in line)
        raise InputError(
            f"{example!r:.60} may be one item or several. Pass --separator space for several, or "
            "--separator comma for one."
        )
