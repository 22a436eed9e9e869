"""The textbook diagram as a TikZ picture, to be input into a LaTeX document."""

import re

from rulebase.render.diagrams.drawing import Drawing
from rulebase.render.diagrams.placing import placed
from rulebase.render.diagrams.textbook import footnotes, labels_of, rooms_of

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
