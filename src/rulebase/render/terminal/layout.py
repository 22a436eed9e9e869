"""Blocks of text, and how they are printed: wrapped on a terminal, and one line a row anywhere else."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

from rich.cells import cell_len, chop_cells

# Controls, line separators, the marks that reorder the text around them, and code points that are no characters.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
ARROW = "→ "
BARS = "_▁▂▃▄▅▆▇█"
_IN_ASCII = str.maketrans({"→": "->", **dict(zip(BARS, "_.:-=+*%#", strict=True))})
_GAP = "  "
_LEAST_TEXT_WIDTH = 28

# Text in pieces, such as items, that are joined by spaces. A line breaks between pieces if it can.
Phrase = Sequence[str]


class Paragraph(NamedTuple):
    text: str
    style: str = ""


class Row(NamedTuple):
    """Short cells, then text that may wrap, then notes on lines of their own below that text."""

    cells: Sequence[str]
    text: Phrase
    notes: Sequence[Phrase] = ()


class TextTable(NamedTuple):
    """Figures come first and itemsets last, where any length fits. Without headers, the cells are labels."""

    headers: Sequence[str]
    rows: Sequence[Row]


View = list[Paragraph | TextTable]
BLANK = Paragraph("")


def heading(text: str) -> View:
    return [BLANK, Paragraph(text, "bold")]


def hint(text: str) -> View:
    return [BLANK, Paragraph(text, "dim")]


def facts(values: dict[str, str | Phrase]) -> TextTable:
    rows = [Row([label], value.split(" ") if isinstance(value, str) else value) for label, value in values.items()]
    return TextTable((), rows)


def printable(text: object) -> str:
    """Users' text with whatever a terminal would act on spelt out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def show(view: View, stream: TextIO) -> None:
    if not stream.isatty():
        stream.writelines(f"{_encodable(line.text, stream)}\n" for line in _lines(view, None))
        return
    from rich.console import Console

    console = Console(file=stream)
    for text, style in _lines(view, console.width):
        console.out(_encodable(text, stream), style=style, highlight=False)


def _encodable(text: str, stream: TextIO) -> str:
    encoding = stream.encoding or "utf-8"
    if encoding.lower().startswith("utf"):
        return text
    return text.translate(_IN_ASCII).encode(encoding, "backslashreplace").decode(encoding)


def _lines(view: View, width: int | None) -> Iterator[Paragraph]:
    for block in view[1:] if view[:1] == [BLANK] else view:
        if isinstance(block, TextTable):
            yield from _table_lines(block, width)
        else:
            yield from (Paragraph(line, block.style) for line in _wrapped(block.text.split(" "), width))


def _table_lines(table: TextTable, width: int | None) -> Iterator[Paragraph]:
    rows = [Row(table.headers[:-1], table.headers[-1:]), *table.rows] if table.headers else table.rows
    cells = [[printable(cell) for cell in row.cells] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    indent = sum(widths) + len(_GAP) * len(widths)
    # With too many figures to leave room beside them, the text goes below.
    stacked = width is not None and width - indent < _LEAST_TEXT_WIDTH
    margin = " " * (4 if stacked else indent)
    room = None if width is None else width - len(margin)
    for number, row in enumerate(rows):
        start = _aligned(cells[number], widths, right=bool(table.headers))
        text = [line for phrase in (row.text, *row.notes) for line in _wrapped(phrase, room, hanging=_GAP)]
        lines = [start.rstrip() if stacked else (start + text.pop(0)).rstrip(" "), *(margin + line for line in text)]
        yield from (Paragraph(line, "bold" if table.headers and not number else "") for line in lines)


def _aligned(cells: Sequence[str], widths: Sequence[int], right: bool) -> str:
    pads = (" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
    return "".join((pad + cell if right else cell + pad) + _GAP for cell, pad in zip(cells, pads, strict=True))


def _wrapped(phrase: Phrase, width: int | None, hanging: str = "") -> list[str]:
    """A rule that needs several lines starts one with its arrow, where the eye finds it."""
    whole = printable(" ".join(phrase))
    if width is None or cell_len(whole) <= width:
        return [whole]
    lines: list[str] = []
    for part in (part for piece in phrase for part in _parts(printable(piece), max(width - len(hanging), 2))):
        if part.startswith(ARROW):
            lines.append(part)
        elif lines and cell_len(lines[-1]) + 1 + cell_len(part) <= width:
            lines[-1] += f" {part}"
        else:
            lines.append(hanging + part if lines else part)
    return lines


def _parts(piece: str, width: int) -> list[str]:
    if cell_len(piece) <= width:
        return [piece]
    words = re.split("(?<!→) ", piece)
    return [part for word in words for part in chop_cells(word, width)]
