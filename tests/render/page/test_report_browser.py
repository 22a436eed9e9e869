"""The page in a real Chromium, offline. Each test also fails on a console warning or a request to the network."""

import random
import runpy

import pytest
from support import ROOT
from support.pages import HOSTILE, hostile_models, paper_models

import rulebase
from rulebase.render.page import data as page_data
from rulebase.render.page.report import report

pytest.importorskip("playwright", reason="Playwright, which drives the browser, is not installed")
DRIVER = runpy.run_path(str(ROOT / "benchmarks" / "page.py"))
pytestmark = pytest.mark.skipif(DRIVER["CHROMIUM"] is None, reason="there is no Chromium on PATH")

GOODS = ["milk", "oat milk", "Crème", "bread", "eggs", "tea", "salt, fine", "rice", "jam", "oil", "figs", "ham"]
# Reads the rules in some elements as pairs of lists of names.
RULES = """(views) => views.map((view) => {
  const names = [...view.querySelectorAll(".item, .arrow")].map((each) => each.textContent);
  return [names.slice(0, names.indexOf("→")), names.slice(names.indexOf("→") + 1)];
})"""
PLOT = "Bokeh.index.roots.find((view) => view.model.name === name)"
MARKS = f"(name) => {PLOT}.model.renderers[0].data_source.data"
PIXEL = f"""async ([name, x, y]) => {{
  const plot = {PLOT};
  await plot.ready;
  const box = plot.el.getBoundingClientRect();
  return [box.left + plot.frame.x_scale.compute(x), box.top + plot.frame.y_scale.compute(y)];
}}"""


@pytest.fixture(scope="module")
def browser():
    with DRIVER["chromium"]() as browser:
        yield browser


@pytest.fixture
def opened(browser, tmp_path):
    context, faults = browser.new_context(offline=True, viewport={"width": 1366, "height": 900}), []
    context.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))

    def opened(model, **options):
        report(model, tmp_path / "page.html", **options)
        DRIVER["load"](page := context.new_page(), tmp_path / "page.html")
        return page

    yield opened
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def shop():
    draw = random.Random(1)
    return rulebase.mine([draw.sample(GOODS, draw.randint(2, 8)) for _ in range(300)], min_count=6)


def ranked(model, **filters):
    return model.rules(base_rates=False, by="interest", **filters)


def sides(rules):
    return [list(row) for row in rules.select("antecedent", "consequent").rows()]


def rules_in(page, selector):
    return page.eval_on_selector_all(selector, RULES)


def assert_lists(page, rules):
    assert rules.height
    assert page.inner_text("#matches").split()[0] == f"{rules.height:,}"
    assert rules_in(page, "#table tbody tr") == sides(rules.head(20))


def pixel_of(page, plot, mark):
    page.locator(f"#{plot}").scroll_into_view_if_needed()
    marks = page.evaluate(MARKS, plot)
    return page.evaluate(PIXEL, [plot, marks["x"][mark], marks["y"][mark]])


def intent(page):
    return "".join(page.locator("#intent .item").all_text_contents())


def test_the_table_lists_the_basis_page_by_page(opened, shop):
    page, rules = opened(shop), ranked(shop)
    assert_lists(page, rules)
    figures = "{count} {support:.1%} {confidence:.1%} {lift:.2f} {interest:.1f}".format(**rules.row(0, named=True))
    assert page.locator("#table tbody tr:first-child td").all_text_contents()[1:] == figures.split()
    assert page.is_disabled("#previous")
    page.click("#next")
    assert rules_in(page, "#table tbody tr") == sides(rules[20:40])


def test_filters_agree_with_the_library(opened, shop):
    page = opened(shop)
    for fields, filters in [
        ({"search": "CREME"}, {"has": "Crème"}),
        ({"search": "brea, egg,"}, {"has": ["bread", "eggs"]}),
        ({"search": "salt, fine"}, {"has": "salt, fine"}),
        ({"without": "milk, tea"}, {"lacks": ["milk", "oat milk", "tea"]}),
        ({"confidence": "60", "count": "9"}, {"min_confidence": 0.6, "at_least": {"count": 9}}),
        ({"lift": "1.25"}, {"min_lift": 1.25}),
        ({"size": "2"}, {"max_antecedent": 1, "max_consequent": 1}),
    ]:
        page.click("#clear")
        for name, text in fields.items():
            page.fill(f"[name={name}]", text)
        assert_lists(page, ranked(shop, **filters))


def test_a_search_narrows_to_one_item_and_one_side(opened, shop):
    page = opened(shop)
    page.fill("[name=search]", "milk")
    assert page.locator("#suggestions button").all_text_contents() == ["milk", "oat milk"]
    page.click("#suggestions button >> nth=0")
    assert_lists(page, ranked(shop, has="milk"))
    page.select_option("[name=side]", "consequent")
    assert_lists(page, ranked(shop, consequent_has="milk"))
    page.click("#pins button")
    assert_lists(page, ranked(shop))
    page.fill("[name=search]", "caviar")
    assert page.inner_text("#position") == "No rule passes the filters."
    assert page.evaluate(MARKS, "scatter")["x"] == page.evaluate(MARKS, "graph")["x"] == []


def test_columns_sort_both_ways(opened, shop):
    page, rules = opened(shop), ranked(shop)
    for column in ("count", "support", "confidence", "lift"):
        for descending in (True, False):
            page.click(f"[data-sort={column}] button")
            assert_lists(page, rules.sort(column, descending=descending, maintain_order=True))
    page.click("[data-sort=name] button")
    assert_lists(page, rules.sort("antecedent", "consequent"))


def test_both_plots_follow_the_filter(opened, shop):
    page, rules = opened(shop), ranked(shop)
    assert f"points for {rules.height:,} rules" in page.inner_text("#scatter-note")
    page.fill("[name=search]", "jam")
    page.fill("[name=size]", "2")
    pairs = ranked(shop, has="jam", max_antecedent=1, max_consequent=1).reverse()
    points = page.evaluate(MARKS, "scatter")
    assert [10**x for x in points["x"]] == pytest.approx(pairs["support"].to_list())
    assert points["y"] == pairs["confidence"].to_list()
    names, arcs = page.locator("#graph-items button").all_text_contents(), page.evaluate(MARKS, "graph")
    links = {frozenset((names[start], names[end])) for start, end in zip(arcs["from"], arcs["to"], strict=True)}
    assert links == {frozenset(("jam", other)) for other in GOODS if other != "jam"}
    page.click("#graph-items button[title=tea]")
    assert_lists(page, ranked(shop, has=["jam", "tea"], max_antecedent=1, max_consequent=1))


def test_a_clicked_point_leads_to_its_row_and_its_concept(opened, shop):
    page = opened(shop)
    points = page.evaluate(MARKS, "scatter")
    rightmost = max(range(len(points["x"])), key=lambda i: (points["x"][i], i))
    page.mouse.click(*pixel_of(page, "scatter", rightmost))
    page.wait_for_selector("#selected")
    rule = ranked(shop)[points["rule"][rightmost]]
    assert rules_in(page, "#selected") == rules_in(page, "#table [aria-current=true]") == sides(rule)
    page.click("text=See its concept")
    assert intent(page) == "".join(shop.closure([item for side in sides(rule)[0] for item in side]))


def test_a_clicked_arrow_selects_its_rule(opened, shop):
    page = opened(shop)
    page.mouse.click(*pixel_of(page, "graph", -1))
    page.wait_for_selector("#selected")
    assert rules_in(page, "#selected") == sides(ranked(shop).head(1))
    page.keyboard.press("Escape")
    assert page.is_hidden("#selected")


def test_the_walk_steps_through_the_papers_lattice(opened):
    page = opened(paper_models()[1])
    assert intent(page) == ""
    page.click("#children li button:has(.item:text-is('g'))")
    page.click("#children li button")
    assert intent(page) == "dgh"
    assert "In 3 transactions of 9" in page.inner_text("#concept")
    generators = page.locator("#concept ul >> nth=0").locator("li").all_text_contents()
    assert [text.split() for text in generators] == [["d", "g"], ["d", "h"], ["g", "h"]]
    page.click("#parents li button >> nth=0")
    assert intent(page) == "d"
    page.click("#back")
    assert intent(page) == "dgh"
    page.fill("#find", "b")
    assert intent(page) == "bcd"
    page.fill("#find", "z")
    assert "No concept" in page.inner_text("#found")
    page.click("#picture .node:has(title:text-is('e, f, h'))")
    assert intent(page) == "efh"


def test_each_concept_shows_its_neighbours_and_rules(opened):
    model = paper_models()[1]
    page, covers, rules = opened(model), model.covers(), sides(ranked(model))
    for id_, items in model.concepts().select("id", "items").rows():
        page.dispatch_event(f"#concept-{id_}", "click")
        assert page.locator("#parents li").count() == covers.filter(child=id_).height
        assert page.locator("#children li").count() == covers.filter(parent=id_).height
        own = [[left, right] for left, right in rules if items in (model.closure(left), model.closure(left + right))]
        assert rules_in(page, "#concept li button") == own


def test_a_page_with_part_of_a_model_says_what_it_lacks(opened, shop, monkeypatch):
    monkeypatch.setattr(page_data, "MAX_CONCEPTS", 5)
    page = opened(shop, max_rules=30)
    assert_lists(page, ranked(shop, top=30))
    assert f"the 5 concepts of highest count, of {shop.n_concepts:,}" in page.inner_text("#lattice")
    assert "Not on this page: 8." in page.inner_text("#children")
    page.click("#table tbody tr >> nth=0")
    assert page.locator("#selected button").all_text_contents() == ["Close"]


def test_what_changed_names_the_transaction_that_broke_a_rule(opened):
    earlier, model = paper_models(1)
    page = opened(model, earlier=earlier)
    assert " ".join(page.inner_text("#change tbody tr >> nth=0").split()) == "c d → b 3 100% → 75.0% 2.67 → 2.25 9"
    page.click("text=New concepts")
    new = page.locator("details:has-text('New concepts') td:first-child").all_inner_texts()
    assert {text.replace(" ", "") for text in new} == {"cd", "fh", "cdgh", "dfgh", "cdfgh"}


def test_hostile_names_stay_text(opened):
    earlier, model = hostile_models()
    title = "</title><script>window.ran=1</script>"
    page = opened(model, earlier=earlier, title=title)
    assert page.title() == page.inner_text("h1") == title
    for place in ("#change .item", "#table .item", "#graph-items button", "#children .item", "#picture title"):
        assert set(HOSTILE.values()) <= set(page.locator(place).all_text_contents())
    for shown in HOSTILE.values():
        page.fill("[name=search]", shown)
        page.mouse.move(*pixel_of(page, "scatter", -1), steps=2)
        page.wait_for_function("(name) => document.getElementById('tooltip').textContent.includes(name)", arg=shown)
    assert page.evaluate("window.ran") is None
    assert page.locator("img, main script").count() == 0


@pytest.mark.parametrize(
    ("rows", "min_count", "words"),
    [
        ([], 1, "The model is empty"),
        ([], 0, "The model is empty"),
        ([["a"]], 2, "no rules to show"),
        ([[], []], 1, "no rules to show"),
        ([["a"], ["b"]], 1, "no rules to show"),
        ([[7]], 1, "always → 7"),
        ([["a"], ["b"], ["c"]], 0, "Rules of count 0 are not drawn"),
    ],
)
def test_the_smallest_models_give_a_page_that_says_what_there_is(opened, rows, min_count, words):
    assert words in " ".join(opened(rulebase.mine(rows, min_count=min_count)).inner_text("main").split())


def test_nothing_sticks_out_of_a_phone(opened):
    lines = [["W" * 80, "a long name " * 8], ["W" * 80], ["tea"]]
    page = opened(rulebase.mine(lines, min_count=1), earlier=rulebase.mine(lines[:1], min_count=1))
    page.set_viewport_size({"width": 360, "height": 740})
    page.click("#children li button >> nth=0")
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
