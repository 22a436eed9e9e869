"""The diagram of boxes: each concept with its own items, its count and its generators."""

import html
import re
from collections import Counter

from rulebase.data.items import Label
from rulebase.render.diagrams.drawing import (
    FONT,
    GREEN,
    GREY,
    INK,
    STATUS_STYLES,
    Drawing,
    Node,
    dot_drawing,
    dot_table,
    dot_text,
    laid_out,
    listed,
    wrapped,
)

MOST_GENERATORS = 6
_LINE_LENGTH = 32
_MOST_ITEMS, _MOST_IDS, _LONGEST_GENERATOR = 12, 4, 8
# A lattice with a level of more concepts than this reads better on its side.
_WIDEST_LEVEL = 10


def as_svg(drawing: Drawing) -> str:
    titles = {f"c{node.id}": f"<title>{html.escape(node.tooltip)}</title>" for node in drawing.nodes}
    picture = laid_out(as_dot(drawing), "svg")
    # Graphviz titles each shape with its identifier.
    return re.sub("<title>(.*?)</title>", lambda found: titles.get(found[1], ""), picture[picture.index("<svg") :])


def as_dot(drawing: Drawing) -> str:
    widest = max(Counter(node.level for node in drawing.nodes).values(), default=0)
    sideways = widest > _WIDEST_LEVEL
    # Wider levels need more room between them, or their lines run together.
    direction = f"rankdir=LR, nodesep=0.12, ranksep={min(widest / 10, 5)}" if sideways else "nodesep=0.25, ranksep=0.5"
    ports = "tailport=e, headport=w" if sideways else "tailport=s, headport=n"
    defaults = [
        f'graph [{direction}, splines=polyline, pad=0.2, fontname="{FONT}", labelloc=b, nslimit=20]',
        f"graph [label={_legend(drawing, sideways)}]",
        f'node [shape=box, style="rounded,filled", fillcolor="#f6f8fb", color="#8b96a8", fontname="{FONT}"]',
        'node [margin="0.1,0.04", width=0.5, height=0.3]',
        f'edge [dir=none, color="#8b96a8", {ports}]',
    ]
    return dot_drawing(drawing, defaults, _attributes)


def _attributes(node: Node) -> str:
    attributes = [f'id="concept-{node.id}"', f"label={_label(node)}"]
    if node.colours:
        attributes.append('fillcolor="{}", color="{}"'.format(*node.colours))
    if node.is_centre or node.statuses:
        attributes.append(f"penwidth={3 if node.is_centre else 1.5}")
    return ", ".join(attributes)


def _label(node: Node) -> str:
    count = f"{node.count:,}" if node.count_before is None else f"{node.count_before:,} → {node.count:,}"
    stability = [] if node.stability is None else [f"stability {node.stability:.2f}"]
    generators = [piece for generator in node.generators for piece in _generator_pieces(generator)]
    if node.n_generators > len(node.generators):
        generators.append(f"({node.n_generators:,} generators in all)")
    ids = [f"#{id_}" if isinstance(id_, int) else id_ for id_ in node.ids]
    cells = [dot_text(line, 14, INK, "b") for line in wrapped(listed(node.own_items, _MOST_ITEMS), _LINE_LENGTH)]
    cells += [dot_text(line, 11, INK) for line in (f"count {count}", *stability)]
    cells += [dot_text(line, 11, GREY) for line in wrapped(generators, _LINE_LENGTH)]
    cells += [dot_text(line, 10, GREEN, "i") for line in wrapped(listed(ids, _MOST_IDS), _LINE_LENGTH)]
    cells += [dot_text(status, 10, STATUS_STYLES[status].border, "b") for status in node.statuses]
    return dot_table(f"<td>{cell}</td>" for cell in cells)


def _generator_pieces(generator: list[Label]) -> list[str]:
    """A generator in braces: one piece if it fits on a line, and else several."""
    if not generator:
        return ["∅"]
    pieces = listed(generator, _LONGEST_GENERATOR)
    pieces[0] = "{" + pieces[0]
    pieces[-1] += "}"
    return wrapped(pieces, _LINE_LENGTH)


def _legend(drawing: Drawing, sideways: bool) -> str:
    def key(sample: str, meaning: str, fill: str = "white") -> str:
        return f'<td bgcolor="{fill}" width="56">{sample}</td><td align="left">{dot_text(meaning, 11, GREY)}</td>'

    rows = [f'<td colspan="2" align="left">{dot_text(line, 12, INK, "b")}</td>' for line in drawing.caption]
    if drawing.nodes:
        inherited = "to its left" if sideways else "above it"
        rows += [
            key(dot_text("item", 12, INK, "b"), f"a concept has its own items and all those linked {inherited}"),
            key(dot_text("count", 11, INK), f"the {drawing.noun}s that hold all its items"),
            key(dot_text("{x, y}", 11, GREY), "a generator: a minimal set of items that implies the rest"),
        ]
    if any(node.ids for node in drawing.nodes):
        rows.append(key(dot_text("id", 10, GREEN, "i"), f"the {drawing.noun}s with exactly these items"))
    rows += [
        key(dot_text(name, 10, style.border, "b"), style.meaning, style.fill)
        for name, style in drawing.status_styles.items()
    ]
    return dot_table(['<td colspan="2" height="14"></td>', *rows], spacing=3)
