"""The page by keyboard, on a phone, in the dark, under an accessibility checker, and with hostile names."""

import os
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import ROOT
from support.pages import HOSTILE, hostile_models, paper_models, shop

import rulebase

PHONE = {"width": 360, "height": 700}
CONTROLS = "a, button:enabled, input:not([type=radio]:not(:checked)), summary, [tabindex='0']"


def test_tab_reaches_every_control_and_leaves_the_last(opened):
    earlier, model = paper_models(3)
    page = opened(model, earlier=earlier, basis="compact")
    page.run("window.visited = new Set(); addEventListener('focusin', (event) => visited.add(event.target))")
    n_controls = sum(page.each(CONTROLS, "(each) => each.checkVisibility()"))
    page.press(*["TAB"] * n_controls)
    assert not any(page.each(CONTROLS, "(each) => each.checkVisibility() && !visited.has(each)"))
    assert page.has_focus("#children li:last-child button")


def test_no_control_cancels_the_browsers_own_keys(opened):
    page = opened(paper_models(3)[1])
    cancelled = """(each) => [{key: "Tab"}, {key: "PageDown"}, {key: "ArrowLeft", altKey: true},
        ...[..."cfp"].map((key) => ({key, ctrlKey: true}))]
      .some((keys) => !each.dispatchEvent(new KeyboardEvent("keydown", {...keys, bubbles: true, cancelable: true})))"""
    assert set(page.each(f"{CONTROLS}, tr", cancelled)) == {False}


def test_the_keyboard_does_every_job_and_keeps_its_place(opened):
    page = opened(shop(), "list=rules")
    page.type("#has", "mil")
    page.press("TAB", "ENTER")
    assert page.find("#has").get_property("value") == "milk"
    assert page.has_focus("#has")
    for control in ("#sort-lift", page.named("milk"), "#table .opener"):
        page.type(control, "\n")
        assert page.has_focus(f"{control}, #table")
    page.press("TAB", "ENTER")
    assert page.has_focus("#concept-title")
    page.type("#parents button", "\n")
    assert page.has_focus("#concept-title")
    page.run("document.getElementById('scatter').focus()")
    page.press("ARROW_RIGHT", "ARROW_RIGHT")
    pointed = page.rules("#scatter .tooltip .rule")
    page.press("ENTER")
    assert page.rules(".open .rule") == pointed != []
    assert page.has_focus(".open .opener")


def test_the_arrow_keys_follow_the_points(opened):
    page = opened(shop())
    points = page.each("#scatter .mark", "(dot) => [dot.cx.baseVal.value, dot.cy.baseVal.value]")
    page.run("document.getElementById('scatter').focus()")
    for key, axis, is_falling in [("RIGHT", 0, False), ("LEFT", 0, True), ("DOWN", 1, False), ("UP", 1, True)]:
        page.press("ESCAPE")
        for expected in sorted((point[axis] for point in points), reverse=is_falling)[:3]:
            page.press(f"ARROW_{key}")
            assert page.each("#scatter .ring", f"(ring) => ring.c{'xy'[axis]}.baseVal.value") == [expected]


@pytest.mark.skipif(not os.environ.get("AXE_CORE"), reason="AXE_CORE does not name the axe.min.js of axe-core")
@pytest.mark.parametrize("size", [{"width": 1366, "height": 800}, PHONE], ids=["desktop", "phone"])
def test_an_accessibility_checker_finds_nothing(opened, size):
    groups = {"tea": "drinks"}
    earlier = rulebase.mine([["tea", "milk"], ["jam", "jam roll"], ["oat", "fig"]] * 40, min_count=2, group=groups)
    (model := earlier.copy()).add([["tea", "fig"]] * 40)
    page = opened(model, "has=jam", size, earlier=earlier, basis="compact")
    page.click("#table .opener")
    page.each("details", "(each) => each.open = true")
    page.run(Path(os.environ["AXE_CORE"]).read_text("utf-8"))
    check = """const done = arguments[0];
      axe.run({preload: false, rules: {"target-size": {enabled: true}}}).then(({violations, passes}) => done([
        violations.map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), passes.map(({id}) => id)
      ]))"""
    violations, passes = page.driver.execute_async_script(check)
    assert violations == []
    assert "color-contrast" in passes


def test_the_theme_follows_the_system(opened, driver):
    page = opened(paper_models(3)[1])
    paper, ink = (
        int(re.search(r"\d+", page.find("body").value_of_css_property(name))[0])
        for name in ("background-color", "color")
    )
    assert (paper < ink) == (driver.name == "firefox")


def test_next_leads_to_the_top_of_the_table_and_keeps_the_focus(opened):
    page = opened(shop(), "list=rules", PHONE)
    page.click("#next")
    assert page.is_in_sight("#table tbody tr")
    page.press("ENTER")
    assert page.text("#position").startswith("41–60")
    assert page.is_in_sight("#next")
    page.type("#previous", "\n\n\n")
    assert page.text("#position").startswith("1–20")
    assert page.has_focus("#previous")


def test_a_phone_shows_whole_names_labelled_figures_and_the_children_first(opened):
    names = [f"SET OF 3 RETROSPOT CAKE TINS WITH LID, PANTRY DESIGN {number}" for number in range(12)]
    page = opened(rulebase.mine([names[:-1], names[:-1], names, ["tea"]], min_count=1), "list=rules", PHONE)
    assert set(page.each("#graph-items button", "(name) => name.scrollWidth <= name.clientWidth")) == {True}
    middle = "(each) => Math.round((each.getBoundingClientRect().top + each.getBoundingClientRect().bottom) / 2)"
    assert page.each("#graph .dot", middle) == pytest.approx(page.each("#graph-items button", middle), abs=1)
    assert page.each("#table thead tr", "(row) => getComputedStyle(row, '::before').content") == ['"Sort by"']
    page.click("#children li button")
    top = {part: page.find(f"#{part}").location["y"] for part in ("concept", "children", "generators", "concept-rules")}
    assert sorted(top, key=top.get) == list(top)
    assert top["children"] - top["concept"] < PHONE["height"]


@pytest.mark.parametrize("source", ["paper", "context"])
def test_on_a_phone_the_diagram_can_be_read(opened, source):
    model = paper_models()[1] if source == "paper" else rulebase.mine(ROOT / "examples" / "animals.cxt")
    page = opened(model, size=PHONE)
    scale = "Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)"
    assert min(page.each("svg text", f"(text) => {scale} * parseFloat(getComputedStyle(text).fontSize)")) >= 12


def test_nothing_sticks_out_of_a_phone(opened):
    lines = [["W" * 80, "a long name " * 8], ["W" * 80], ["tea"]]
    earlier = rulebase.mine(lines[:1], min_count=1, ids=["first"])
    model = rulebase.mine(lines, min_count=1, ids=["first", "9" * 90, "x"])
    page = opened(model, "has=W", PHONE, earlier=earlier, basis="compact")
    page.click("#children li button")
    page.each("details", "(each) => each.open = true")
    assert page.run("return document.documentElement.scrollWidth") <= PHONE["width"]


def test_who_broke_what_is_whole(opened, tmp_path):
    lines = ["B", "", "4", "7", "", *"wxyz", *"abcdefg", *["XXXXXX."] * 3, "......X"]
    (tmp_path / "context.cxt").write_text("\n".join(lines))
    earlier = rulebase.mine(tmp_path / "context.cxt", min_count=1)
    ids = [f"invoice-2026-03-01-{n:020}" for n in range(6)]
    (model := earlier.copy()).add([["a", "b", "c"]] + [["a"]] * 5, ids=ids)
    page = opened(model, earlier=earlier)
    page.each("#change .group", "(each) => each.open = true")
    assert page.text("#culprits tbody tr") == f"{ids[0]} 3 3"
    cell = "#change td.words:has(summary)"
    assert page.text(cell) == f"{' '.join(ids[:3])} and 3 more"
    page.click(f"{cell} summary")
    assert page.text(cell).endswith(" ".join(ids[3:]))
    right = "getBoundingClientRect().right"
    fits = f"(id) => id.{right} <= Math.min(id.closest('td').{right}, innerWidth)"
    assert page.each(f"{cell} .item", fits) == [True] * 6


def test_a_removed_rule_says_whether_it_still_holds(opened):
    earlier, model = (rulebase.mine(map(list, ["abc", "abc", "a", last]), min_count=1) for last in ("xy", "ab"))
    page = opened(model, earlier=earlier, basis="compact")
    page.each("details", "(each) => each.open = true")
    assert "One may still hold" in page.text("#exact-change")
    rows = [" ".join(row.split()) for row in page.texts("#exact-change tr:has([data-label='Still holds'])")]
    assert "a → b c 2 66.7% → 50.0% 1.33 → 1.00 yes" in rows
    assert "x → y 1 → 0 100% → – 4.00 → – no" in rows


def test_hostile_names_stay_text(opened):
    earlier, model = hostile_models()
    title = "</title><script>window.ran=1</script>"
    page = opened(model, "list=rules&min-confidence=50", earlier=earlier, title=title, basis="compact")
    assert page.driver.title == page.text("h1") == title
    page.each("#children .more button", "(button) => button.click()")
    for place in ("#exact-change .item", "#table .item", "#graph-items button", "#children .item", "#picture title"):
        assert set(HOSTILE.values()) <= set(page.texts(place))
    matched = """({id}) => {
      document.getElementById(id).click();
      const found = [...document.querySelectorAll("#has-matches b")].map((name) => name.textContent);
      document.getElementById(id).click();
      return found;
    }"""
    assert page.each("#graph-items button", matched) == [[name] for name in page.texts("#graph-items button")]
    assert page.run("return window.ran") is None
    assert page.texts("img, main script") == []


def test_the_policy_stops_every_load_and_every_other_script(opened, tmp_path):
    page, asked = opened(shop()), []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            page.load(f"http://127.0.0.1:{server.server_port}/page.html")
            page.run("""fetch("/fetch").catch(() => {});
              document.body.append(document.createRange().createContextualFragment(`<img src="/image">
                <script src="/script"></script><link rel="stylesheet" href="/style"><iframe src="/frame"></iframe>
                <script>window.ran = 1</script>`));""")
            page.wait(lambda: page.run("return window.faults.length") >= 6)
        finally:
            server.shutdown()
    assert asked == ["/page.html"]
    assert page.run("window.faults.length = 0; return window.ran") is None


@pytest.mark.parametrize(
    ("rows", "min_count", "words"),
    [
        ([], 1, "The model is empty"),
        ([], 0, "The model is empty"),
        ([["a"]], 2, "the model has 0 concepts"),
        ([[], []], 1, "Nothing stands out"),
        ([["a"], ["b"]], 1, "Nothing stands out"),
        ([[7]], 1, "always → 7"),
    ],
)
def test_the_smallest_models_give_a_page_that_says_what_there_is(opened, rows, min_count, words):
    assert words in opened(rulebase.mine(rows, min_count=min_count)).text("main")
