"""The DOT language, and layout by the Graphviz that PyGraphviz's wheels bring.

Names appear only in HTML-like labels, never in identifiers.
"""

import html
import subprocess
import sys
from collections.abc import Callable, Iterable
from typing import Literal

from rulebase._core.errors import RulebaseError
from rulebase.render.diagrams.drawing import Drawing, Node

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
