"""What a diagram shows, and what its styles share: labels, colours, the DOT language and layout by Graphviz.

Names appear only in HTML-like labels, never in identifiers.
"""

import html
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rulebase._core.messages import RulebaseError
from rulebase.data.items import Label
from rulebase.render.terminal import words
from rulebase.render.terminal.layout import printable

# Graphviz or rulebase measures the text and the viewer draws it, so name fonts that agree in their widths.
FONT = "Arial,Liberation Sans,Helvetica,sans-serif"
INK, GREY, GREEN = "#1c2430", "#566172", "#1d6b52"
_LONGEST_NAME = 44


class StatusStyle(NamedTuple):
    """How a concept is drawn that a change has touched."""

    fill: str
    border: str
    meaning: str


STATUS_STYLES = {
    "new": StatusStyle("#d5f2e3", "#0f7351", "it was not a concept before"),
    "modified": StatusStyle("#fdeec4", "#8f5a00", "its count changed"),
    "genitor": StatusStyle("#e7defa", "#6b46c1", "generators moved between it and a concept that came or went"),
}


@dataclass
class Node:
    """A concept. `own_items` are those that no drawn parent has, and `ids` the transactions that are exactly it."""

    id: int
    items: list[Label]
    own_items: list[Label]
    count: int
    generators: list[list[Label]]
    n_generators: int
    level: int
    ids: list[Label] = field(default_factory=list)
    is_centre: bool = False
    stability: float | None = None
    statuses: list[str] = field(default_factory=list)
    count_before: int | None = None

    @property
    def tooltip(self) -> str:
        return ", ".join(map(printable, self.items)) or "no items"

    @property
    def colours(self) -> tuple[str, str] | None:
        """The fill and the border that show its statuses. A modified genitor has one of each."""
        styles = [STATUS_STYLES[status] for status in self.statuses]
        return (styles[0].fill, styles[-1].border) if styles else None


class Edge(NamedTuple):
    """The ids of two drawn concepts with no drawn concept between them."""

    parent: int
    child: int


@dataclass
class Drawing:
    """Parents come before their children. `names_all` says that every transaction's id stands at some node."""

    nodes: list[Node]
    edges: list[Edge]
    caption: list[str]
    noun: str
    names_all: bool = False

    @property
    def status_styles(self) -> dict[str, StatusStyle]:
        shown = {status for node in self.nodes for status in node.statuses}
        return {status: style for status, style in STATUS_STYLES.items() if status in shown}


def listed(items: Sequence[Label], most: int) -> list[str]:
    """The first names, cut short, with commas between them."""
    names = (name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in map(printable, items))
    return words.itemset(list(names), most) if items else []


def wrapped(pieces: Iterable[str], length: int) -> list[str]:
    """Pieces joined by spaces into lines. A piece is never broken."""
    lines: list[str] = []
    for piece in pieces:
        if lines and len(lines[-1]) + len(piece) < length:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines


_DRAW = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""


def laid_out(dot: str, form: Literal["svg", "plain"]) -> str:
    """A graph in one of Graphviz's output formats.

    Graphviz gets a process of its own: it is not thread-safe, does not see Ctrl-C, and prints notes about fonts.
    """
    command = [sys.executable, "-P", "-c", _DRAW, form]
    drawn = subprocess.run(command, input=dot.encode(), capture_output=True, check=False)
    if drawn.returncode or not drawn.stdout:
        reason = drawn.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {drawn.returncode}"
        raise RulebaseError(f"Graphviz could not lay out the diagram ({reason}). Saving it as .dot needs no layout.")
    return drawn.stdout.decode()


def dot_text(text: str, size: int, colour: str, style: str = "") -> str:
    """Text for an HTML-like label. Graphviz reads that as XML, and then still expands escapes such as \\N in it."""
    escaped = html.escape(text).replace("\\", "\\\\")
    styled = f"<{style}>{escaped}</{style}>" if style else escaped
    return f'<font point-size="{size}" color="{colour}">{styled}</font>'


def dot_table(rows: Iterable[str], spacing: int = 0) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="{spacing}" cellpadding="1">{body}</table>>'


def dot_graph(statements: Iterable[str]) -> str:
    return "digraph lattice {\n" + "".join(f"  {statement};\n" for statement in statements) + "}\n"


def dot_drawing(drawing: Drawing, defaults: list[str], attributes_of: Callable[[Node], str]) -> str:
    nodes = [f"c{node.id} [{attributes_of(node)}]" for node in drawing.nodes]
    return dot_graph(defaults + nodes + [f"c{edge.parent} -> c{edge.child}" for edge in drawing.edges])
