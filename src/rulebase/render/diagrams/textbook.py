"""The line diagram of the textbooks, as SVG and TikZ: dots, straight lines, attributes above and objects below."""

import html
import re
import textwrap
import unicodedata
from itertools import chain
from typing import NamedTuple

from rulebase.data.items import Label
from rulebase.render.diagrams.drawing import (
    FONT,
    GREEN,
    GREY,
    INK,
    Drawing,
    Node,
    dot_drawing,
    dot_table,
    dot_text,
    listed,
    wrapped,
)
from rulebase.render.diagrams.placing import Point, Room, placed

# In pixels.
_RADIUS, _FONT_SIZE, _LINE_HEIGHT, _MARGIN = 6, 13, 15, 16
_LINE_LENGTH, _LONGEST_LINE, _MOST_NAMES = 18, 26, 6
# The mean width of a letter in the font, with a little to spare, as a share of its size.
_LETTER_WIDTH = 0.56


class Labels(NamedTuple):
    """Lines of text above and below a dot, and a short note to its right."""

    attributes: list[str]
    objects: list[str]
    note: str


def labels_of(node: Node, drawing: Drawing) -> Labels:
    """Where some objects have no dot to stand at, the others would mislead, and each dot shows its count instead."""
    objects = _lines(node.ids) if drawing.names_all else [f"{node.count:,}"]
    notes = node.statuses + ([] if node.stability is None else [f"{node.stability:.2f}"])
    notes += ["no object"] if drawing.names_all and not node.count else []
    return Labels(_lines(node.own_items), objects, ", ".join(notes))


def _lines(names: list[Label]) -> list[str]:
    pieces = (textwrap.wrap(name, _LONGEST_LINE, break_long_words=False) for name in listed(names, _MOST_NAMES))
    return wrapped(chain.from_iterable(pieces), _LINE_LENGTH)


def footnotes(drawing: Drawing) -> list[str]:
    notes = list(drawing.caption)
    if drawing.nodes:
        below = "objects, which the dots above it have too" if drawing.names_all else "its count"
        notes += ["Above a dot: attributes, which the dots below it have too.", f"Below a dot: {below}."]
    if any(node.stability is not None for node in drawing.nodes):
        notes.append("Beside a dot: its stability.")
    return notes + [f"{name}: {style.meaning}." for name, style in drawing.status_styles.items()]


def _width(text: str) -> float:
    """Capitals are wider than other letters, and the characters of East Asian scripts are square."""
    shares = (1 if unicodedata.east_asian_width(c) in "WF" else 0.7 if c.isupper() else _LETTER_WIDTH for c in text)
    return _FONT_SIZE * sum(shares)


def rooms_of(drawing: Drawing) -> dict[int, Room]:
    def room(labels: Labels) -> Room:
        width = max([4 * _RADIUS + 2 * _width(labels.note), *map(_width, labels.attributes + labels.objects)])
        return Room(width, *(2 * _RADIUS + _LINE_HEIGHT * len(lines) for lines in (labels.attributes, labels.objects)))

    return {node.id: room(labels_of(node, drawing)) for node in drawing.nodes}


def as_svg(drawing: Drawing) -> str:
    rooms, notes = rooms_of(drawing), footnotes(drawing)
    points = placed(drawing, rooms)
    right = max((points[id_].x + room.width / 2 for id_, room in rooms.items()), default=0)
    bottom = max((points[id_].y + room.below for id_, room in rooms.items()), default=0) + _MARGIN
    width = round(max(right, *map(_width, notes))) + 2 * _MARGIN
    height = round(bottom) + _LINE_HEIGHT * len(notes) + 2 * _MARGIN
    strokes = "".join("M{},{}L{},{}".format(*points[edge.parent], *points[edge.child]) for edge in drawing.edges)
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="{FONT}" font-size="{_FONT_SIZE}" text-anchor="middle" stroke-linejoin="round">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<g transform="translate({(width - right) / 2:.0f} {_MARGIN})">',
        f'<path class="lines" d="{strokes}" fill="none" stroke="{GREY}"/>',
        *(_svg_node(node, labels_of(node, drawing), points[node.id]) for node in drawing.nodes),
        "</g>",
        *(_svg_text(note, width / 2, bottom + _LINE_HEIGHT * (i + 2), GREY) for i, note in enumerate(notes)),
        "</svg>\n",
    ]
    return "\n".join(shapes)


def _svg_node(node: Node, labels: Labels, point: Point) -> str:
    x, y = point
    fill, border = node.colours or ("white", INK)
    # Text stands on its baseline, so it needs less of a step above a dot than below it.
    last_above, first_below = y - 2 * _RADIUS, y + _RADIUS + _LINE_HEIGHT
    shapes = [f'<g class="node" id="concept-{node.id}"><title>{html.escape(node.tooltip)}</title>']
    for i, text in enumerate(labels.attributes, 1 - len(labels.attributes)):
        shapes.append(_svg_text(text, x, last_above + _LINE_HEIGHT * i, INK, 'class="attribute"'))
    for i, text in enumerate(labels.objects):
        shapes.append(_svg_text(text, x, first_below + _LINE_HEIGHT * i, GREEN, 'class="object" font-style="italic"'))
    if labels.note:
        shapes.append(_svg_text(labels.note, x + _RADIUS + 4, y + 4, border, 'text-anchor="start" font-size="12"'))
    stroke = f'stroke="{border}" stroke-width="{4 if node.is_centre else 1.6}"'
    return "".join([*shapes, f'<circle cx="{x}" cy="{y}" r="{_RADIUS}" fill="{fill}" {stroke}/></g>'])


def _svg_text(text: str, x: float, y: float, colour: str, attributes: str = "") -> str:
    """A white outline keeps the lines off the letters."""
    paint = f'fill="{colour}" stroke="white" stroke-width="5" paint-order="stroke"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {paint} {attributes}>{html.escape(text)}</text>'


def as_dot(drawing: Drawing) -> str:
    """The same labels, for Graphviz to place."""

    def label(node: Node) -> str:
        labels = labels_of(node, drawing)
        rows = [f"<td>{dot_text(text, _FONT_SIZE, INK)}</td>" for text in labels.attributes]
        dot = f"{'◉' if node.is_centre else '●'} {labels.note}".strip()
        rows.append(f'<td port="dot">{dot_text(dot, _FONT_SIZE, INK)}</td>')
        return dot_table(rows + [f"<td>{dot_text(text, _FONT_SIZE, GREEN, 'i')}</td>" for text in labels.objects])

    notes = dot_table(f"<td>{dot_text(note, _FONT_SIZE, GREY)}</td>" for note in footnotes(drawing))
    defaults = [
        f'graph [splines=line, fontname="{FONT}", label={notes}]',
        f'node [shape=plain, fontname="{FONT}"]',
        f'edge [dir=none, color="{GREY}", tailport="dot:c", headport="dot:c", tailclip=false, headclip=false]',
    ]
    return dot_drawing(drawing, defaults, lambda node: f"label={label(node)}")


# A pixel is three quarters of a point, unless that would pass TeX's largest length of 16,383 points.
_POINTS_A_PIXEL, _LONGEST = 0.75, 15_000
_STYLES = r"""  concept/.style={circle, draw, fill=white, inner sep=0pt, minimum size=7pt},
  centre/.style={ultra thick},
  new/.style={fill=green!30}, modified/.style={fill=yellow!50}, genitor/.style={draw=violet, thick},
  name label/.style={align=center, fill=white, inner sep=1pt, font=\footnotesize},
  attributes/.style={name label, above=6pt},
  objects/.style={name label, below=6pt, font=\footnotesize\itshape},
  note/.style={name label, right=5pt, font=\scriptsize}"""
# What LaTeX would obey, what its default font lacks, and the signs that rulebase itself writes into names.
_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "∞": r"$\infty$",
        "…": r"\dots{}",
    }
)
# TeX would join each of these with what follows it: -- into a dash, !` into ¡.
_LIGATURES = re.compile(r"([-`',!?])(?=[-`',])")


def as_tikz(drawing: Drawing) -> str:
    points = placed(drawing, rooms_of(drawing))
    unit = min(_POINTS_A_PIXEL, _LONGEST / max((max(point) for point in points.values()), default=1))
    lines = [f"% {note}" for note in footnotes(drawing)]
    lines.append(f"\\begin{{tikzpicture}}[x={unit:.3f}pt, y=-{unit:.3f}pt,\n{_STYLES}]")
    lines += [f"  \\coordinate (c{id_}) at ({point.x}, {point.y});" for id_, point in points.items()]
    lines += [f"  \\draw (c{edge.parent}) -- (c{edge.child});" for edge in drawing.edges]
    for node in drawing.nodes:
        labels, style = labels_of(node, drawing), ", ".join(["concept", *node.statuses, *["centre"] * node.is_centre])
        lines.append(f"  \\node[{style}] at (c{node.id}) {{}};")
        for kind, texts in {"attributes": labels.attributes, "objects": labels.objects, "note": [labels.note]}.items():
            if any(texts):
                lines.append(f"  \\node[{kind}] at (c{node.id}) {{{_text(texts)}}};")
    return "\n".join([*lines, "\\end{tikzpicture}\n"])


def _text(lines: list[str]) -> str:
    """The braces keep a line break from taking a name's leading [ or * for its own."""
    return r"\\{}".join(_LIGATURES.sub(r"\1\\/", line.translate(_ESCAPES)) for line in lines)
