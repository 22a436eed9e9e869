import math
import random
import re
import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import polars as pl
import pygraphviz
import pytest
from support import ROOT
from support.pages import HOSTILE, hostile_models, paper_models

import rulebase

SVG = "{http://www.w3.org/2000/svg}"


class Picture:
    """A textbook diagram read back from its SVG, by concept id."""

    def __init__(self, drawing):
        root = ElementTree.fromstring(drawing.svg)
        self.groups = {int(g.get("id")[8:]): g for g in root.iter(f"{SVG}g") if g.get("class") == "node"}
        self.dots = {id_: tuple(float(g[-1].get(axis)) for axis in ("cx", "cy")) for id_, g in self.groups.items()}
        at = {point: id_ for id_, point in self.dots.items()}
        strokes = re.findall(r"M([\d.]+),([\d.]+)L([\d.]+),([\d.]+)", next(root.iter(f"{SVG}path")).get("d"))
        self.lines = sorted((at[float(a), float(b)], at[float(c), float(d)]) for a, b, c, d in strokes)

    def texts(self, id_, kind):
        return [text for text in self.groups[id_] if text.get("class") == kind]

    def names(self, id_, kind):
        return set(" ".join(text.text for text in self.texts(id_, kind)).split(", ")) - {""}

    def reached(self, id_, lines):
        return {id_}.union(*(self.reached(end, lines) for start, end in lines if start == id_))


def context(seed):
    draw = random.Random(seed)
    rows = [draw.sample("abcdefg", draw.randint(0, 5)) for _ in range(8)]
    return rulebase.mine(rows, min_count=0, ids=list("STUVWXYZ"))


@pytest.fixture(scope="module")
def animals():
    return rulebase.mine(ROOT / "examples" / "animals.cxt")


def test_a_context_gets_the_textbook_style_and_other_data_gets_boxes(animals):
    baskets = paper_models()[1]
    assert "<circle" in rulebase.diagram(animals).svg
    assert "<circle" in rulebase.diagram(baskets, style="textbook").svg
    assert "<circle" not in rulebase.diagram(animals, style="boxes").svg + rulebase.diagram(baskets).svg


@pytest.mark.parametrize("seed", range(5))
def test_intents_and_extents_can_be_read_from_the_picture(seed):
    model = context(seed)
    picture = Picture(rulebase.diagram(model, style="textbook"))
    assert picture.lines == sorted(model.covers().rows())
    upwards = [line[::-1] for line in picture.lines]
    for id_, items, extent in model.concepts(extents=True).select("id", "items", "extent").rows():
        assert {n for each in picture.reached(id_, upwards) for n in picture.names(each, "attribute")} == set(items)
        assert {n for each in picture.reached(id_, picture.lines) for n in picture.names(each, "object")} == set(extent)
        assert all(float(text.get("y")) < picture.dots[id_][1] for text in picture.texts(id_, "attribute"))
        assert all(float(text.get("y")) > picture.dots[id_][1] for text in picture.texts(id_, "object"))


@pytest.mark.parametrize("seed", range(5))
def test_lines_run_downwards_and_touch_no_other_dot(seed):
    picture = Picture(rulebase.diagram(context(seed), style="textbook"))
    radius = float(picture.groups[0][-1].get("r"))
    assert min(math.dist(a, b) for a, b in combinations(picture.dots.values(), 2)) > 4 * radius
    for parent, child in picture.lines:
        (x0, y0), (x1, y1) = picture.dots[parent], picture.dots[child]
        assert y0 < y1
        for x, y in (dot for dot in picture.dots.values() if y0 < dot[1] < y1):
            assert abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) / math.hypot(x1 - x0, y1 - y0) > radius


@pytest.mark.parametrize("n", [1, 7, 15])
def test_the_most_stable_concepts_are_ordered_across_those_left_out(animals, n):
    concepts = animals.concepts(stability=True).filter(pl.col("count") > 0)
    picture = Picture(rulebase.diagram(animals, stable=n))
    drawn = [row for row in concepts.to_dicts() if row["id"] in picture.dots]
    assert sorted(row["stability"] for row in drawn) == sorted(concepts["stability"])[-n:]
    below = {(a["id"], b["id"]) for a in drawn for b in drawn if set(a["items"]) < set(b["items"])}
    assert set(picture.lines) == below - {(a, d) for a, b in below for c, d in below if b == c}
    for row in drawn:
        assert f"{row['stability']:.2f}" in picture.groups[row["id"]].itertext()


def test_a_part_that_lacks_some_objects_shows_counts_instead(animals):
    picture = Picture(rulebase.diagram(animals, top=4))
    assert [picture.names(id_, "object") for id_ in range(4)] == [{str(n)} for n in animals.concepts(top=4)["count"]]


def test_the_picture_has_a_key_and_labels_its_bottom(animals):
    drawing = rulebase.diagram(animals)
    assert all(words in drawing.svg for words in ("Above a dot: attributes", "Below a dot: objects"))
    groups = Picture(drawing).groups
    assert [id_ for id_, group in groups.items() if "no object" in group.itertext()] == [animals.n_concepts - 1]


def test_tikz_and_dot_have_the_same_lines(animals):
    drawing, covers = rulebase.diagram(animals), sorted(animals.covers().rows())
    assert sorted((int(a), int(b)) for a, b in re.findall(r"\\draw \(c(\d+)\) -- \(c(\d+)\)", drawing.tikz)) == covers
    assert sorted((int(a[1:]), int(b[1:])) for a, b in pygraphviz.AGraph(string=drawing.dot).edges()) == covers


def test_an_empty_model_has_an_empty_picture():
    drawing = rulebase.diagram(rulebase.mine([]), style="textbook")
    assert "The model has no concepts." in drawing.svg
    assert "\\node" not in drawing.tikz


def test_hostile_names_stay_text():
    earlier, model = hostile_models()
    drawing = rulebase.diagram(model, earlier=earlier, style="textbook")
    root = ElementTree.fromstring(drawing.svg)
    assert {each.tag.removeprefix(SVG) for each in root.iter()} == {
        "svg",
        "rect",
        "g",
        "path",
        "title",
        "text",
        "circle",
    }
    assert set(HOSTILE.values()) <= {title.text for title in root.iter(f"{SVG}title")}
    assert len(pygraphviz.AGraph(string=drawing.dot)) == model.n_concepts


def test_tikz_escapes_what_latex_would_obey():
    tikz = rulebase.diagram(rulebase.mine([[r"\par 5% a_b#1 $x^2$ ≥ --"]], min_count=1)).tikz
    assert r"{\textbackslash{}par 5\% a\_b\#1 \$x\textasciicircum{}2\$ $\geq$ -\/-}" in tikz


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no LaTeX on PATH")
def test_latex_prints_awkward_names_as_they_are(tmp_path):
    pypdf = pytest.importorskip("pypdf")
    names = [
        r"\undefined",
        "50% & #1 $5",
        "}{",
        "a <b> |c|",
        "a first long line",
        "[2cm] second line",
        "x ≥ 1",
        "é--~^_",
    ]
    rulebase.diagram(rulebase.mine([names[:4], names[4:]], min_count=0)).save(tmp_path / "lattice.tex")
    document = r"\documentclass{article}\usepackage{tikz}\begin{document}\input{lattice}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True, capture_output=True)
    printed = "".join(pypdf.PdfReader(tmp_path / "paper.pdf").pages[0].extract_text().split())
    assert [name for name in names[:-1] if name.replace(" ", "") not in printed] == []
