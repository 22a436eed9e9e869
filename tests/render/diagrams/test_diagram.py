import re
from itertools import combinations
from xml.etree import ElementTree

import pygraphviz
import pytest
from support.pages import HOSTILE, PAPER, hostile_models, paper_models

import rulebase
from rulebase.render.diagrams.diagram import diagram
from rulebase.render.diagrams.drawing import laid_out

SVG = "{http://www.w3.org/2000/svg}"


def boxes(drawing):
    """The text elements of each drawn concept, under its tooltip."""
    groups = ElementTree.fromstring(drawing.svg).iter(f"{SVG}g")
    return {each.findtext(f"{SVG}title"): each.findall(f"{SVG}text") for each in groups if each.get("class") == "node"}


def labels(drawing):
    """The lines of each concept of single letters, under its items as one word."""
    word = {"no items": ""}
    return {word.get(tip, tip.replace(", ", "")): [text.text for text in box] for tip, box in boxes(drawing).items()}


def marked(drawing, mark):
    return {items for items, lines in labels(drawing).items() if mark in lines}


@pytest.fixture(scope="module")
def powerset():
    return rulebase.mine(list(combinations("abcdefghi", 8)), min_count=0)


def test_the_ninth_transaction_is_marked_as_in_the_paper():
    earlier, model = paper_models()
    drawing = diagram(model, earlier=earlier)
    assert marked(drawing, "new") == {"cd", "fh", "cdgh", "dfgh", "cdfgh"}
    assert marked(drawing, "modified") == {"", "c", "d", "g", "h", "dgh"}
    assert marked(drawing, "genitor") == {"bcd", "efh", "bcdgh", "defgh", "abcdefgh"}
    assert labels(drawing)["dgh"] == ["count 2 → 3", "{d, g} {d, h} {g, h}", "modified"]
    assert labels(drawing)["bcd"] == ["b", "count 3", "{b}", "#7", "genitor"]
    assert "it was not a concept before" in drawing.svg
    assert "genitor" not in diagram(model).svg


@pytest.mark.parametrize("min_count", [0, 1, 3])
def test_a_change_marks_as_an_earlier_model_does(min_count):
    earlier, _ = paper_models(min_count)
    model = earlier.copy()
    change = model.add(PAPER[8:], ids=[9])
    assert diagram(model, change=change).dot == diagram(model, earlier=earlier).dot


def test_a_change_of_another_model_is_refused():
    earlier, model = paper_models()
    with pytest.raises(rulebase.InputError, match="did not lead to"):
        diagram(earlier, change=rulebase.diff(earlier, model))


def test_concepts_that_went_away_are_counted():
    earlier, model = paper_models()
    assert "5 concepts that went away" in diagram(earlier, earlier=model).svg


def test_the_dot_has_the_covers_and_each_item_is_labelled_once():
    _, model = paper_models()
    drawing = diagram(model)
    edges = pygraphviz.AGraph(string=drawing.dot).edges()
    assert sorted((int(parent[1:]), int(child[1:])) for parent, child in edges) == sorted(model.covers().rows())
    bold = {text.text: tip for tip, box in boxes(drawing).items() for text in box if text.get("font-weight")}
    assert bold == {item: ", ".join(model.closure(item)) for item in "abcdefgh"}


def test_top_draws_the_highest_counts_and_says_so():
    drawing = diagram(paper_models()[1], top=3)
    assert set(labels(drawing)) == {"", "d", "c"}
    assert "The top 3 of 18 concepts" in drawing.svg


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"dgh", "d", "g", "h", "cdgh", "dfgh"}),
        ({"depth": 2}, {"dgh", "d", "g", "h", "", "cdgh", "dfgh", "bcdgh", "cdfgh", "defgh"}),
        ({"top": 2}, {"dgh", "d"}),
    ],
)
def test_around_draws_the_neighbours_of_the_closure(options, expected):
    assert set(labels(diagram(paper_models()[1], around=["g", "h"], **options))) == expected


def test_a_part_labels_the_items_that_its_missing_parents_would_have():
    assert labels(diagram(paper_models()[1], around=["c", "f"]))["cdgh"][0] == "c, d, g, h"


def test_integer_items_are_found_by_their_text():
    model = rulebase.mine([[1, 2], [1, 10], [10]], min_count=1)
    assert diagram(model, around=["2"]).dot == diagram(model, around=2).dot


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"around": "z"}, "Unknown item 'z'"),
        ({"around": ["a", "b"]}, "in 1 basket, and the model's min count is 3"),
        ({"top": 0}, "top must be"),
        ({"stable": 0}, "stable must be"),
        ({"stable": 3, "top": 3}, "cannot be combined"),
        ({"style": "textbok"}, "textbook"),
        ({"around": "d", "depth": 0}, "depth must be"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(rulebase.InputError, match=message):
        diagram(paper_models(3)[1], **options)


def test_a_large_lattice_names_the_options_that_make_it_drawable(powerset):
    with pytest.raises(rulebase.TooLargeError, match=r"512 concepts.*top=.*stable=.*around=") as refusal:
        diagram(powerset)
    advised = int(re.search(r"top=(\d+)", str(refusal.value))[1])
    assert len(boxes(diagram(powerset, top=advised))) == advised
    assert len(boxes(diagram(powerset, around="a"))) == 10


def test_the_generators_of_an_empty_bottom_are_never_listed():
    model = rulebase.mine([[item] for item in range(100)], min_count=0, max_size=300)
    with pytest.raises(rulebase.TooLargeError):
        model.concepts()
    assert len(boxes(diagram(model))) == 102


def test_an_empty_model_says_so():
    assert "The model has no concepts." in diagram(rulebase.mine([])).svg


def test_hostile_names_stay_text():
    earlier, model = hostile_models()
    drawing = diagram(model, earlier=earlier)
    drawn = boxes(drawing)
    for shown in HOSTILE.values():
        assert drawn[shown][0].text in (shown, '"' + shown.replace('"', '""') + '"')
    tags = {each.tag.removeprefix(SVG) for each in ElementTree.fromstring(drawing.svg).iter()}
    assert tags <= {"svg", "g", "title", "text", "path", "polygon", "polyline"}
    assert len(pygraphviz.AGraph(string=drawing.dot)) == model.n_concepts


def test_a_long_name_is_cut_in_the_label_and_whole_in_the_tooltip():
    name = "x" * 20_000
    assert boxes(diagram(rulebase.mine([[name]], min_count=1)))[name][0].text.endswith("x…")


def test_saving_goes_by_the_suffix(tmp_path):
    drawing = diagram(paper_models()[1])
    drawing.save(tmp_path / "a.svg")
    drawing.save(str(tmp_path / "a.DOT"))
    assert (tmp_path / "a.svg").read_text("utf-8") == drawing._repr_svg_()
    assert (tmp_path / "a.DOT").read_text("utf-8") == drawing.dot
    drawing.save(tmp_path / "a.tex")
    assert (tmp_path / "a.tex").read_text("utf-8") == drawing.tikz
    with pytest.raises(rulebase.InputError, match=r"\.svg or \.dot"):
        drawing.save(tmp_path / "a.png")


def test_layout_needs_no_program_on_the_path_and_prints_nothing(monkeypatch, capfd):
    monkeypatch.setenv("PATH", "")
    assert len(boxes(diagram(paper_models()[1]))) == 18
    assert capfd.readouterr() == ("", "")


def test_a_failed_layout_is_explained():
    with pytest.raises(rulebase.RulebaseError, match="could not lay out"):
        laid_out("digraph {", "svg")
