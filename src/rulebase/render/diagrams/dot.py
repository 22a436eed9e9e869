"""A Hasse diagram in Graphviz's DOT language. Names appear only in HTML-like labels, never in identifiers."""

import html
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rulebase.data.items import Label
from rulebase.render.terminal import words
from rulebase.render.wording import visible

_LINE_LENGTH = 32
_LONGEST_NAME = 44
_MOST_ITEMS, _MOST_GENERATORS, _MOST_IDS, _LONGEST_GENERATOR = 12, 6, 4, 8
# A lattice with a level of more concepts than this reads better on its side.
_WIDEST_LEVEL = 10
# Graphviz measures the text and the viewer draws it, so name fonts that agree in their widths.
_FONT = "Arial,Liberation Sans,Helvetica,sans-serif"
_INK, _GREY, _GREEN = "#1c2430", "#566172", "#1d6b52"


class Mark(NamedTuple):
    fill: str
    border: str
    meaning: str


MARKS = {
    "new": Mark("#d5f2e3", "#12805c", "it was not a concept before"),
    "modified": Mark("#fdeec4", "#a86a00", "its count changed"),
    "genitor": Mark("#e7defa", "#6b46c1", "generators moved between it and a concept that came or went"),
}


@dataclass
class Node:
    """A concept. `own_items` are those that no drawn parent has, and `ids` the transactions that are exactly it."""

    id: int
    items: list[Label]
    own_items: list[Label]
    count: int
    generators: list[list[Label]]
    ids: list[Label]
    level: int
    is_centre: bool = False
    marks: list[str] = field(default_factory=list)
    count_before: int | None = None


def hasse_dot(nodes: Sequence[Node], covers: Iterable[tuple[int, int]], caption: Sequence[str]) -> str:
    widest = max(Counter(node.level for node in nodes).values(), default=0)
    sideways = widest > _WIDEST_LEVEL
    # Wider levels need more room between them, or their lines run together.
    direction = f"rankdir=LR, nodesep=0.12, ranksep={min(widest / 10, 5)}" if sideways else "nodesep=0.25, ranksep=0.5"
    ports = "tailport=e, headport=w" if sideways else "tailport=s, headport=n"
    lines = [
        f'graph [{direction}, splines=polyline, pad=0.2, fontname="{_FONT}", labelloc=b, nslimit=20]',
        f"graph [label={_legend(nodes, caption, sideways)}]",
        f'node [shape=box, style="rounded,filled", fillcolor="#f6f8fb", color="#8b96a8", fontname="{_FONT}"]',
        'node [margin="0.1,0.04", width=0.5, height=0.3]',
        f'edge [dir=none, color="#8b96a8", {ports}]',
        *(f"c{node.id} [{_attributes(node)}]" for node in nodes),
        *(f"c{parent} -> c{child}" for parent, child in covers),
    ]
    return "digraph lattice {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _attributes(node: Node) -> str:
    attributes = [f'id="concept-{node.id}"', f"label={_label(node)}"]
    if node.marks:
        attributes.append(f'fillcolor="{MARKS[node.marks[0]].fill}", color="{MARKS[node.marks[-1]].border}"')
    if node.is_centre or node.marks:
        attributes.append(f"penwidth={3 if node.is_centre else 1.5}")
    return ", ".join(attributes)


def _label(node: Node) -> str:
    count = f"{node.count:,}" if node.count_before is None else f"{node.count_before:,} → {node.count:,}"
    pieces = [piece for generator in node.generators[:_MOST_GENERATORS] for piece in _generator_pieces(generator)]
    if len(node.generators) > _MOST_GENERATORS:
        pieces.append(f"({len(node.generators):,} generators in all)")
    ids = [f"#{id_}" if isinstance(id_, int) else id_ for id_ in node.ids]
    cells = [_text(line, 14, _INK, "b") for line in _lines(_listed(_names(node.own_items, _MOST_ITEMS)))]
    cells.append(_text(f"count {count}", 11, _INK))
    cells += [_text(line, 11, _GREY) for line in _lines(pieces)]
    cells += [_text(line, 10, _GREEN, "i") for line in _lines(_listed(_names(ids, _MOST_IDS)))]
    cells += [_text(mark, 10, MARKS[mark].border, "b") for mark in node.marks]
    return _table(f"<td>{cell}</td>" for cell in cells)


def _legend(nodes: Sequence[Node], caption: Sequence[str], sideways: bool) -> str:
    rows = [f'<td colspan="2" align="left">{_text(line, 12, _INK, "b")}</td>' for line in caption]
    keys = []
    if nodes:
        inherited = "to its left" if sideways else "above it"
        keys.append(
            ("white", _text("item", 12, _INK, "b"), f"a concept has its own items and all those linked {inherited}")
        )
        keys.append(("white", _text("count", 11, _INK), "the transactions that hold all its items"))
        keys.append(("white", _text("{x, y}", 11, _GREY), "a generator: a minimal set of items that implies the rest"))
    if any(node.ids for node in nodes):
        keys.append(("white", _text("id", 10, _GREEN, "i"), "the transactions with exactly these items"))
    for name, mark in MARKS.items():
        if any(name in node.marks for node in nodes):
            keys.append((mark.fill, _text(name, 10, mark.border, "b"), mark.meaning))
    for fill, sample, meaning in keys:
        rows.append(f'<td bgcolor="{fill}" width="56">{sample}</td><td align="left">{_text(meaning, 11, _GREY)}</td>')
    return _table(['<td colspan="2" height="14"></td>', *rows], spacing=3)


def _table(rows: Iterable[str], spacing: int = 0) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="{spacing}" cellpadding="1">{body}</table>>'


def _text(text: str, size: int, colour: str, style: str = "") -> str:
    """Graphviz reads a label as XML, and then still expands escapes such as \\N in it."""
    escaped = html.escape(text).replace("\\", "\\\\")
    styled = f"<{style}>{escaped}</{style}>" if style else escaped
    return f'<font point-size="{size}" color="{colour}">{styled}</font>'


def _names(items: Sequence[Label], most: int) -> list[str]:
    names = [visible(item) for item in items[:most]]
    short = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return [*map(words.item, short), *rest]


def _listed(names: list[str]) -> list[str]:
    return [f"{name}," for name in names[:-1]] + names[-1:]


def _generator_pieces(generator: list[Label]) -> list[str]:
    """A generator in braces: one piece if it fits on a line, and else several."""
    if not generator:
        return ["∅"]
    pieces = _listed(_names(generator, _LONGEST_GENERATOR))
    pieces[0] = "{" + pieces[0]
    pieces[-1] += "}"
    return _lines(pieces)


def _lines(pieces: Iterable[str]) -> list[str]:
    """Pieces joined by spaces into short lines. A piece is never broken."""
    lines: list[str] = []
    for piece in pieces:
        if lines and len(lines[-1]) + len(piece) < _LINE_LENGTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines
