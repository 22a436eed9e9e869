"""From DOT to SVG, by the Graphviz that PyGraphviz's wheels bring."""

import subprocess
import sys

from rulebase._core.errors import RulebaseError

_DRAW = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format="svg", prog="dot"))
"""


def laid_out(dot: str) -> str:
    """The `<svg>` element for a graph.

    Graphviz gets a process of its own: it is not thread-safe, does not see Ctrl-C, and prints notes about fonts.
    """
    drawn = subprocess.run([sys.executable, "-P", "-c", _DRAW], input=dot.encode(), capture_output=True, check=False)
    _, start, rest = drawn.stdout.decode().partition("<svg")
    if drawn.returncode or not start:
        reason = drawn.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {drawn.returncode}"
        raise RulebaseError(f"Graphviz could not lay out the diagram ({reason}). Saving it as .dot needs no layout.")
    return start + rest
