"""The table, its filters and its plots, in a browser."""

import base64
import csv
import io
import random
import re
from urllib.parse import urlencode

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support.cli import listed
from support.pages import sales, shop, shop_baskets, sides

import rulebase

FULL = "list=rules"


def ranked(**filters):
    return shop().rules(base_rates=False, by="interest", **filters)


def assert_lists(page, rules):
    assert rules.height
    assert page.text("#matches").split()[0] == f"{rules.height:,}"
    assert page.rules() == sides(rules.head(20))


def choose(page, choices):
    page.run("location.hash = arguments[0]", urlencode(choices))
    page.wait(lambda: page.run("return history.state"))


def click_mark(page, plot):
    """A real click on the mark that is drawn last."""
    from selenium.webdriver import ActionChains

    mark = page.find(f"#{plot} :nth-last-child(1 of .mark)")
    page.run("arguments[0].scrollIntoView({block: 'center'})", mark)
    ActionChains(page.driver, duration=0).click(mark).perform()


def downloaded(page, folder):
    for file in folder.iterdir():
        file.unlink()
    page.click("#download")
    page.wait(lambda: [file.suffix for file in folder.iterdir()] == [".csv"] and next(folder.iterdir()).stat().st_size)
    return next(folder.iterdir())


def test_the_table_opens_with_the_findings_and_also_holds_the_basis(opened):
    page, findings, rules = opened(shop()), shop().rules("findings"), ranked()
    assert_lists(page, findings)
    figures = "{count} {expected:.0f} {support:.1%} {confidence:.1%} {lift:.2f}".format(**findings.row(0, named=True))
    assert page.texts("#table tbody tr:first-child td")[1:] == figures.split()
    page.click("#list-rules")
    assert_lists(page, rules)
    page.click("#next")
    assert page.rules() == sides(rules[20:40])
    assert_lists(opened(shop(), basis="luxenburger"), ranked(basis="luxenburger"))


def test_filters_and_totals_agree_with_the_command(opened, tmp_path):
    page = opened(shop())
    shop().save(model := tmp_path / "shop.rb")
    for choices in [
        {"consequent-has": "type=p", "max-antecedent": "2"},
        {"consequent-has": "rice", "max-consequent": "1"},
        {"antecedent-has": "milk"},
        {"has": "salt, fine"},
        {"lacks": "type=p"},
        {"min-confidence": "60"},
        {"min-lift": "1.5", "has": "ham"},
    ]:
        options = [f"--{name}={value}{'%' * (name == 'min-confidence')}" for name, value in choices.items()]
        for name, basis in (("findings", ["findings"]), ("rules", ["compact", "--no-base-rates", "--by", "interest"])):
            choose(page, choices | {"list": name})
            expected = listed("rules", model, *options, "--basis", *basis)
            assert expected.height
            assert page.text(f"#size-{name}") == f"{expected.height:,}", (name, choices)
            assert page.texts("#table [data-label=Count]") == [str(count) for count in expected["count"][:20]]
    choose(page, {"list": "rules", "min-count": 9, "max-antecedent": 1})
    assert_lists(page, ranked(at_least={"count": 9}, max_antecedent=1))


def test_groups_filter_as_in_the_library(opened):
    groups = {"tea": "drinks  & <more>", "milk": "drinks  & <more>", "ham": "meat", "eggs": "dairy", "rice": "dry"}
    model = rulebase.mine(shop_baskets(600, 1, [("tea", "milk"), ("ham", "eggs"), ("bread", "type=e")]), group=groups)
    page = opened(model, max_rules=10**6)
    page.type("#across-groups", "From d")
    assert_lists(page, across := model.rules("findings", across_groups=True))
    assert across.height < model.rules("findings").height
    for name, value in [("has_group", groups["tea"]), ("lacks_group", "meat"), ("across_groups", "yes")]:
        choose(page, {"list": "rules", name.replace("_", "-"): value})
        assert_lists(page, model.rules(base_rates=False, by="interest", **{name: value}))
        assert page.each(f"#{name.replace('_', '-')}", "(box) => box.value") == [value]
    assert_lists(opened(shop(), "has-group=meat"), shop().rules("findings"))


def test_the_table_rounds_as_the_opening_does(opened):
    page = opened(rulebase.mine([["a", "b"]] * 52 + [["a"], ["b"]] * 12 + [["c", "d", "e"]] * 300), "has=a")
    assert page.texts("#table [data-label=Confidence]") == [f"{52 / 64:.1%}"] == ["81.2%"]


@pytest.mark.parametrize("length", [1, 2])
def test_a_page_with_part_of_a_basis_has_all_the_short_rules(opened, length):
    model = rulebase.mine(shop_baskets(3000, 2, []), min_count=1)
    short = model.rules(base_rates=False, by="interest", max_antecedent=length)
    page = opened(model, f"{FULL}&max-antecedent={length}", max_rules=2 * short.height)
    assert_lists(page, short)
    assert page.text("#matches").endswith(f" of {2 * short.height:,} rules on this page")
    assert page.text("#size-rules") == f"{short.height:,}"
    choose(page, {"list": "rules", "max-antecedent": length, "page": 1 + short.height // 20})
    assert page.rules()[-1] == sides(short)[-1]
    page.click("#clear")
    assert page.text("#size-rules") == f"{2 * short.height:,}+"


def test_an_exact_name_wins_in_every_box_and_the_box_says_so(opened):
    page = opened(shop(), FULL)
    for box in ("has", "antecedent-has", "consequent-has", "lacks"):
        page.type(f"#{box}", "ham")
        assert page.text(f"#{box}-matches") == "Only ham and not hamburger"
        assert_lists(page, ranked(**{box.replace("-", "_"): "ham"}))
        page.click("#clear")
    page.type("#find", "ham")
    assert page.text("#found") == "Enter leads to ham"


def test_other_text_matches_parts_of_names(opened):
    page = opened(shop())
    for choices, filters in [
        ({"has": "CREME"}, {"has": "Crème"}),
        ({"has": "brea, egg,"}, {"has": ["bread", "eggs"]}),
        ({"has": "tea, salt, fine"}, {"has": ["tea", "salt, fine"]}),
        ({"has": '"salt, fine", tea'}, {"has": ["tea", "salt, fine"]}),
        ({"lacks": "type="}, {"lacks": ["type=e", "type=p"]}),
        ({"lacks": "mil"}, {"lacks": ["milk", "oat milk"]}),
    ]:
        choose(page, choices | {"list": "rules"})
        assert_lists(page, ranked(**filters))
    assert page.text("#lacks-matches") == "mil matches any of 2 items: milk oat milk"
    page.type("#has", "caviar")
    assert page.text("#has-matches") == "No item matches caviar."
    assert page.text("#position") == "Nothing in this list passes the filters."


def test_names_match_however_spaces_and_apostrophes_were_typed(opened):
    page = opened(rulebase.mine([["LUNCH BAG  BLACK SKULL.", "POPPY'S PLAYHOUSE"], ["tea"]], min_count=1))
    page.type("#has", "LUNCH BAG BLACK SKULL, poppy\u2019s")
    assert page.texts("#has-matches b") == ["LUNCH BAG  BLACK SKULL.", "POPPY'S PLAYHOUSE"]
    assert page.text("#has-matches").startswith("All of these must occur:")
    assert len(page.rules()) == 2
    page.type("#lacks", "tea poppy")
    assert page.text("#lacks-matches") == "No item matches tea poppy. Put commas between names."


def test_numbers_are_read_as_people_type_them(opened):
    model = rulebase.mine(shop_baskets(20_000, 2, [("tea", "milk")]), min_count=800)
    page = opened(model, FULL)
    for box, typed, remark, filters in [
        ("min-confidence", "30%", "", {"min_confidence": 0.3}),
        ("min-confidence", "0.3", "Read as 30%.", {"min_confidence": 0.3}),
        ("min-confidence", "30", "Read as 30%.", {"min_confidence": 0.3}),
        ("min-count", "1,000", "", {"at_least": {"count": 1000}}),
        ("min-lift", "1,5", "Read as 1.5.", {"min_lift": 1.5}),
        ("min-count", "many", "Not used. Type a number such as 1,000.", {}),
    ]:
        page.type(f"#{box}", typed)
        assert page.text(f"#{box}-matches") == remark
        assert_lists(page, model.rules(base_rates=False, by="interest", **filters))
        assert (" of " in page.text("#matches")) == bool(filters)
        page.click("#clear")
        assert page.find(f"#{box}").get_property("value") == ""


def test_a_rule_that_the_basis_leaves_out_gets_its_figures(opened):
    rows = (
        [["odor", "gill", "poison"]] * 6
        + [["gill", "poison", "ring"]] * 4
        + [["gill", "ring"]] * 9
        + [["odor", "rare"]]
    )
    page = opened(rulebase.mine(rows, min_count=3), FULL)
    assert "This is the compact basis" in page.text("#about-rules")
    for left, right, words in [
        ("odor", "poison", "6 of the 7 baskets with the left side (85.7%) also hold the right. Its lift is 1.71."),
        ("odor", "rare", "1 of the 7 baskets with the left side (14.3%) also holds the right. Its lift is 2.86."),
        ("odor", "ring", "0 of the 7 baskets with the left side (0%) also hold the right."),
    ]:
        choose(page, {"list": "rules", "antecedent-has": left, "consequent-has": right})
        assert page.text("#asked") == f"{left} → {right} is not in the table. {words}"
    choose(page, {"list": "rules", "antecedent-has": "poison", "consequent-has": "gill"})
    assert [["poison"], ["gill"]] in page.rules()
    assert page.text("#asked") == ""


def test_a_rule_whose_concept_was_cut_gets_its_figures_from_the_rules_on_the_page(opened, monkeypatch):
    monkeypatch.setattr("rulebase.render.page.data.MAX_CONCEPTS", 1)
    model = rulebase.mine(map(list, ["abcde"] * 6 + ["bcde", "cde", "cde", "ce", "f"]), min_count=1)
    page = opened(model, urlencode({"list": "rules", "antecedent-has": "a, b, c", "consequent-has": "d"}))
    assert page.text("#asked").endswith(
        "6 of the 6 baskets with the left side (100%) also hold the right. Its lift is 1.22."
    )


def test_the_bounds_on_a_count_are_true(opened, monkeypatch):
    monkeypatch.setattr("rulebase.render.page.data.MAX_CONCEPTS", 10)
    page, draw, kinds = opened(shop(), max_rules=400), random.Random(0), set()
    itemsets = [draw.sample(shop().items()["item"].to_list(), draw.randint(2, 4)) for _ in range(150)]
    ask = """const box = document.getElementById("find");
      return arguments[0].map((items) => {
        box.value = items.join(", ");
        box.dispatchEvent(new Event("input"));
        return document.getElementById("found").textContent;
      })"""
    for items, answer in zip(itemsets, page.run(ask, itemsets), strict=True):
        if found := re.search(r"together in (at most |(\d+) to )?(\d+)", answer):
            least, most = int(found[2] or 0 if found[1] else found[3]), int(found[3])
            assert least <= shop().count(items) <= most, answer
            kinds.add((least > 0, least == most))
    assert kinds >= {(False, False), (True, True)}


def test_the_item_that_was_asked_for_is_marked_and_never_folded_away(opened):
    page = opened(rulebase.mine([list("abcdefghijklmnop"), ["q"]], min_count=1), "has=o")
    assert page.texts("#table mark") == ["o"] * 16
    assert page.texts("#table tbody tr:first-child .more") == ["and 6 more"]
    page.run("document.getElementById('scatter').focus()")
    page.press("ARROW_RIGHT")
    assert "o" in page.texts("#scatter .tooltip .item")
    page.type("#find", "p")
    assert page.text("#found") == "Enter leads to p a b c d e f g and 8 more"


def test_a_card_opens_its_rule_in_the_table(opened):
    page = opened(shop(), f"{FULL}&min-count=9999")
    for number in (1, 3):
        card = f".findings li:nth-child({number})"
        page.click(f"{card} .note")
        assert page.texts(".open .item") == page.texts(f"{card} .item")
        assert page.is_in_sight(".open .rule")


def test_a_link_can_be_copied(opened):
    from selenium.webdriver import Keys

    page = opened(shop(), "has=tea")
    page.click("#rules .copy")
    page.wait(lambda: page.text("#rules .copy") == "Link copied")
    page.type("#find", f"{Keys.CONTROL}v")
    assert page.find("#find").get_property("value") == page.driver.current_url
    page.click("#clear")
    assert page.text("#rules .copy") == "Copy link"


def test_an_item_is_also_found_by_its_label(opened):
    lines = pl.DataFrame({"Inv": [1, 1, 2, 2], "Code": ["A7", "B", "B", "C"], "Name": ["tea", "jam", "jam", "fig"]})
    page = opened(rulebase.mine(lines, transaction="Inv", item="Code", name="Name", min_count=1), "has=A7")
    assert page.text("#has-matches") == "Only tea"


def test_columns_sort_both_ways_and_back(opened):
    page, rules = opened(shop(), FULL), ranked()
    for column in ("count", "lift"):
        for descending in (True, False):
            page.click(f"#sort-{column}")
            assert_lists(page, rules.sort(column, descending=descending, maintain_order=True))
    page.click("#sort-lift")
    assert_lists(page, rules)


def test_rules_sort_by_the_names_that_are_shown(opened):
    names = {"A": "Tea", "B": "size 10", "C": "size 9", "D": "apple"}
    lines = pl.DataFrame({"Inv": [1, 1, 2, 2], "Code": list(names), "Name": list(names.values())})
    page = opened(
        rulebase.mine(lines, transaction="Inv", item="Code", name="Name", min_count=1), "sort=rule&order=ascending"
    )
    assert [left for left, _ in page.rules()] == [["apple"], ["size 9"], ["size 10"], ["Tea"]]


def test_a_link_a_reload_back_and_forward_restore_the_choices(opened):
    page = opened(shop())

    def view():
        boxes = page.each("#rules input", "(box) => box.type === 'radio' ? box.checked : box.value")
        return boxes, page.rules(), page.rules(".open .rule"), page.texts("[aria-sort], #intent")

    steps = [
        lambda: page.click("#list-rules"),
        lambda: page.type("#has", "tea"),
        lambda: page.click("#sort-lift"),
        lambda: page.click("#next"),
        lambda: page.click("#table tbody tr:nth-child(3) .opener"),
        lambda: page.click("#details button"),
    ]
    views = [view()]
    for step in steps:
        step()
        assert view() not in views
        views.append(view())
    link = page.driver.current_url
    for earlier in reversed(views[:-1]):
        page.driver.back()
        page.wait(lambda earlier=earlier: view() == earlier)
    for later in views[1:]:
        page.driver.forward()
        page.wait(lambda later=later: view() == later)
    page.driver.refresh()
    page.wait_until_usable()
    assert view() == views[-1]
    page.load(link)
    assert view() == views[-1]
    assert page.is_in_sight("#intent")


def test_a_link_outlives_a_new_edition_of_the_page(opened):
    page = opened(shop(), FULL)
    page.click("#table tbody tr:nth-child(9) .opener")
    rule, choices = page.rules(".open .rule"), page.driver.current_url.partition("#")[2]
    (later := shop().copy()).add([["A new first item", "bread"]] * 200)
    assert opened(later, choices).rules(".open .rule") == rule
    assert page.is_in_sight(".open .rule")
    assert opened(rulebase.mine([["a", "b"]], min_count=1), choices).text("#lost-rule").startswith("The rule in")


def test_a_garbled_address_does_no_harm(opened):
    page = opened(shop(), "list=x&sort=length&order=up&page=-7&min-lift=high&rule=%&concept=0&at=constructor")
    assert_lists(page, shop().rules("findings"))


def test_the_download_has_the_filtered_rules_and_no_formula(opened, downloads, tmp_path):
    page, file = opened(shop(), urlencode({"list": "rules", "has": "=1+1"})), downloads / "rules-filtered.csv"
    assert downloaded(page, downloads) == file
    rulebase.export(ranked(has="=1+1"), tmp_path / "export.csv")
    assert pl.read_csv(file).equals(pl.read_csv(tmp_path / "export.csv"))
    assert file.read_bytes().startswith("\ufeff".encode())
    assert {cell[0] for row in csv.reader(io.StringIO(file.read_text("utf-8-sig"))) for cell in row}.isdisjoint("=+@")


def test_the_download_of_findings_has_the_columns_of_their_export(opened, downloads, tmp_path):
    rulebase.export(sales().rules("findings"), tmp_path / "export.csv")
    file = downloaded(opened(sales()), downloads)
    assert_frame_equal(
        pl.read_csv(file), pl.read_csv(tmp_path / "export.csv"), check_column_order=False, check_dtypes=False
    )


def test_a_download_of_a_part_says_so(opened, downloads):
    assert downloaded(opened(shop()), downloads).name == "findings.csv"
    page = opened(shop(), FULL, max_rules=50)
    assert page.text("#download") == "Download this part as CSV"
    assert downloaded(page, downloads).name == "rules-incomplete.csv"


def test_paper_gets_all_the_filtered_rules_and_the_filters_in_words(opened):
    pypdf = pytest.importorskip("pypdf")
    page, rules = opened(shop(), f"{FULL}&has=tea&max-antecedent=1"), ranked(has="tea", max_antecedent=1)
    sheets = pypdf.PdfReader(io.BytesIO(base64.b64decode(page.driver.print_page()))).pages
    printed = "".join("".join(sheet.extract_text().split()) for sheet in sheets)
    assert "Oneitherside:tea.Mostitems,left:1.Sortedbyinterest,descending." in printed
    assert rules.height > 20
    assert printed.count("→") == rules.height + len(page.texts(".findings .arrow"))
    assert "Download" not in printed
    assert all("Support" in sheet.extract_text() for sheet in sheets[1:])
    assert len(sheets) > 1
    assert len(page.rules()) == 20


def test_both_plots_follow_the_filters(opened):
    page = opened(shop(), f"{FULL}&has=tea&max-antecedent=1&max-consequent=1")
    pairs = ranked(has="tea", max_antecedent=1, max_consequent=1).reverse()
    points = page.each("#scatter .mark", "(dot) => ({x: dot.cx.baseVal.value, y: dot.cy.baseVal.value})")
    points = pl.DataFrame(points, schema={"x": pl.Float64, "y": pl.Float64}).hstack(pairs)
    assert points.select(pl.corr("x", pl.col("support").log()), pl.corr("y", "confidence")).row(0) == pytest.approx(
        (1, -1)
    )
    assert set(page.texts("#graph-items button")) == {item for rule in sides(pairs) for side in rule for item in side}


@pytest.mark.parametrize("plot", ["scatter", "graph"])
def test_a_click_in_a_plot_brings_its_row_into_sight(opened, plot):
    page = opened(shop(), FULL, size={"width": 800, "height": 500})
    click_mark(page, plot)
    assert page.rules(".open .rule") == sides(ranked().head(1))
    assert page.is_in_sight(".open .rule")


def test_a_name_in_the_graph_filters_on_either_side(opened):
    page = opened(shop(), f"{FULL}&consequent-has=milk")
    page.click(page.named("tea"))
    assert_lists(page, ranked(consequent_has="milk", has="tea"))
    page.click(page.named("tea"))
    assert_lists(page, ranked(consequent_has="milk"))


@pytest.mark.parametrize("width", [1366, 360])
def test_a_double_click_on_a_name_marks_it_and_brings_the_table_into_sight(opened, width):
    from selenium.webdriver import ActionChains

    page = opened(shop(), FULL, size={"width": width, "height": 400})
    name = page.texts("#graph-items button")[-1]
    page.run("arguments[0].scrollIntoView()", button := page.find(page.named(name)))
    ActionChains(page.driver, duration=0).double_click(button).perform()
    assert_lists(page, ranked(has=name))
    assert page.texts("#graph-items [aria-pressed=true]") == [name]
    assert page.is_in_sight("#table tbody tr")
    assert page.rules(".open .rule") == []


def test_a_rule_that_no_transaction_holds_has_no_confidence(opened):
    page = opened(rulebase.mine([["a"], ["b"], ["c"]], min_count=0), "antecedent-has=a, b")
    assert page.texts("#table [data-label=Count], #table [data-label=Confidence]") == ["0", "–"]
    assert "are not drawn" in page.text("#scatter-note")
