"""What a diagram shows, whatever its style, and the labels and colours that the styles share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rulebase.data.items import Label
from rulebase.render.terminal import words
from rulebase.render.wording import visible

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
        return ", ".join(map(visible, self.items)) or "no items"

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
    names_all: bool = False

    @property
    def status_styles(self) -> dict[str, StatusStyle]:
        shown = {status for node in self.nodes for status in node.statuses}
        return {status: style for status, style in STATUS_STYLES.items() if status in shown}


def listed(items: Sequence[Label], most: int) -> list[str]:
    """The first names, cut short, with commas between them."""
    names = [visible(item) for item in items[:most]]
    short = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    pieces = [*map(words.item, short), *([f"and {len(items) - most:,} more"] if len(items) > most else [])]
    return [f"{piece}," for piece in pieces[:-1]] + pieces[-1:]


def wrapped(pieces: Iterable[str], length: int) -> list[str]:
    """Pieces joined by spaces into lines. A piece is never broken."""
    lines: list[str] = []
    for piece in pieces:
        if lines and len(lines[-1]) + len(piece) < length:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines
