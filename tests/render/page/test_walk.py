"""The lattice part of the page, in a browser."""

import pytest
from support import ROOT
from support.pages import paper_models, shop, sides

import rulebase


def intent(page):
    return "".join(page.texts("#intent .item"))


def test_the_walk_steps_through_the_papers_lattice(opened):
    page = opened(paper_models()[1])
    assert intent(page) == ""
    page.click("#children li:nth-child(3) button")
    page.click("#children li button")
    assert intent(page) == "dgh"
    assert page.text("#concept-count").startswith("In 3 of 9")
    page.click("#parents li button")
    assert intent(page) == "d"
    page.driver.back()
    page.wait(lambda: intent(page) == "dgh")
    page.click("#picture .node text")
    assert intent(page) == ""


def test_generators_stand_apart(opened):
    page = opened(paper_models()[1])
    page.type("#find", "g, h\n")
    assert [text.split() for text in page.texts("#generators li")] == [["d", "g"], ["d", "h"], ["g", "h"]]
    assert page.each("#generators li", "(each) => getComputedStyle(each).borderTopStyle") == ["solid"] * 3


def test_typing_in_the_finder_moves_nothing_until_enter(opened):
    page = opened(paper_models()[1], "lattice")
    place = "return [location.href, history.length, scrollY, document.getElementById('intent').textContent]"
    before = page.run(place)
    page.type("#find", "b")
    assert page.text("#found") == "Enter leads to b c d"
    assert page.run(place) == before
    page.press("ENTER")
    assert intent(page) == "bcd"
    page.type("#find", ", z\n")
    assert page.text("#find-matches").endswith("No item matches z.")
    assert intent(page) == "bcd"


def test_each_concept_shows_its_neighbours_and_rules(opened):
    model = paper_models()[1]
    page, covers, rules = opened(model), model.covers(), sides(model.rules(base_rates=False, by="interest"))
    for id_, items in model.concepts().select("id", "items").rows():
        page.each(f"#concept-{id_}", "(node) => node.dispatchEvent(new Event('click'))")
        page.each(".more button", "(button) => button.click()")
        assert len(page.texts("#parents li")) == covers.filter(child=id_).height
        assert len(page.texts("#children li")) == covers.filter(parent=id_).height
        own = [[left, right] for left, right in rules if items in (model.closure(left), model.closure(left + right))]
        assert page.rules("#concept-rules .rule") == own


def test_a_rule_and_its_concept_lead_to_each_other(opened):
    page = opened(shop(), "has=ham")
    page.click("#table .opener")
    ((left, right),) = page.rules(".open .rule")
    page.click("#details button")
    assert intent(page) == "".join(shop().closure(left + right))
    page.type("#min-count", "1000")
    page.click("#concept-rules button")
    assert page.rules(".open .rule") == page.rules("#concept-rules .rule")[:1]
    assert page.is_in_sight(".open .rule")


def test_a_page_with_part_of_a_model_says_what_it_lacks(opened):
    alone, pairs = [[item] for item in range(30_000)], [[-2 * pair - 1, -2 * pair - 2] for pair in range(20)]
    page = opened(rulebase.mine(2 * alone + pairs, min_count=1), "list=rules", max_rules=30)
    assert page.text("#matches") == "30 rules on this page"
    assert "holds only the best" in page.text("#about-rules")
    assert "This page holds the 30,000 of highest count" in page.text("#lattice")
    assert "Not on this page: 21." in page.text("#children")
    page.click("#table .opener")
    assert page.texts("#details button") == []
    assert "together in 1 basket. Their concept was cut from this page" in page.text("#details")
    page.type("#find", "-1")
    assert "in 1 basket. Their concept was cut from this page" in page.text("#found")


def test_the_finder_says_why_some_items_have_no_concept(opened):
    page = opened(rulebase.mine(map(list, ["ab", "ab", "ab", "bc", "bc", "ac", "d", "d", "d", "c"]), min_count=3))
    for typed, words in {
        "a, d": "No basket holds these items together.",
        "a, b, d": "No basket holds these items together.",
        "b, c": "These items are together in 2 baskets: too few for a concept, which needs 3.",
        "a, b, c": "These items are together in at most 1 basket: too few for a concept, which needs 3.",
    }.items():
        page.find("#find").clear()
        page.type("#find", typed)
        assert page.text("#found") == words


def test_the_way_back_to_a_rule_finds_its_lists_unfolded(opened):
    page = opened(rulebase.mine([list("abcdefghijklmnop"), ["q"]], min_count=1))
    page.click("#table .more button")
    page.click("#table .opener")
    (rule,) = page.rules(".open .rule")
    assert len(rule[1]) == 15
    page.click("#details button")
    page.click("#generators .more button")
    page.click("#parents button")
    page.driver.back()
    page.wait(lambda: len(page.texts("#generators .item")) == 12)
    page.click("#way-back button")
    assert page.rules(".open .rule") == [rule]
    assert page.is_in_sight(".open .rule")


def test_a_click_on_a_dot_names_its_objects_and_leaves_the_diagram_in_place(opened):
    model = rulebase.mine(ROOT / "examples" / "animals.cxt")
    page, concepts = opened(model, "lattice"), model.concepts(extents=True)
    page.run("document.getElementById('picture').scrollIntoView()")
    place = page.run("return scrollY")
    for id_, extent in concepts.select("id", "extent").rows()[1::5]:
        page.click(f"#concept-{id_} circle")
        page.each("#objects .more button", "(button) => button.click()")
        assert page.texts("#objects bdi") == extent
        assert page.run("return scrollY") == pytest.approx(place, abs=2)  # The chosen dot has a thicker line.
    assert page.is_in_sight("#concept-title")
    page.click(f"#concept-{concepts.height - 1} circle")
    page.each("#generators .more button", "(button) => button.click()")
    assert page.text("#concept-title") == "The bottom concept"
    generators = page.each(
        "#generators li", "(each) => [...each.querySelectorAll('.item')].map((item) => item.textContent)"
    )
    assert generators == concepts["generators"][-1].to_list()[:12] != []
