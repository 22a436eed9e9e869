"""The summary and the news at the top of the page, in a browser: they say what the command says."""

import base64
import re
import zlib
from datetime import timedelta

import polars as pl
import pytest
from support import ROOT
from support.cli import command
from support.pages import shop, shop_baskets

import rulebase
from rulebase.render.page.report import CARDS
from rulebase.render.terminal.changes import LINES_SHOWN

CAFE = ROOT / "examples" / "cafe"


def words(text):
    """The terminal joins items with commas and "and", where the page sets each in a box."""
    return [word for word in re.findall(r"\w+(?:[.,]\d+)*", text) if word != "and"]


@pytest.fixture
def printed(tmp_path):
    def printed(name, *models, options=()):
        for number, model in enumerate(models):
            model.save(tmp_path / f"{number}.rb")
        return command(name, *(tmp_path / f"{number}.rb" for number in range(len(models))), *options).out

    return printed


def cafe():
    earlier = rulebase.mine([CAFE / "march.csv", CAFE / "april-1.csv"])
    (model := earlier.copy()).add(CAFE / "april-2-to-8.csv")
    return earlier, model


def test_the_cafes_page_says_what_the_command_prints(opened, printed):
    earlier, model = cafe()
    page = opened(model, earlier=earlier)
    assert words(page.text("#change")) == ["What", "changed", *words(printed("diff", earlier, model))]
    assert "iced tea" in page.texts("#change .item")
    said = " ".join(printed("rules", model, options=["--top", CARDS]).split())
    sentences = page.texts("#summary :is(h2, h3, .sentence), #summary > p")
    assert [text for text in sentences if " ".join(text.split()) not in said] == []
    assert all("customers" in text and "worth" in text for text in page.texts(".sentence"))


def test_a_new_threshold_is_told_as_the_command_tells_it(opened, printed):
    (model := shop().copy()).set_threshold(min_count=20)
    page = opened(model, earlier=shop())
    assert words(" ".join(page.texts("#change p"))) == words(printed("diff", shop(), model).partition("\nRemoved")[0])
    assert "Min count: 5 → 20" in page.text("#change")
    assert "chance" not in page.text("#change").lower()


def test_the_exact_change_comes_only_with_a_basis(opened, printed):
    (model := shop().copy()).add(shop_baskets(60, 2, []))
    assert "broke" not in opened(model, earlier=shop()).text("main").lower()
    page = opened(model, earlier=shop(), basis="compact")
    said = " ".join(printed("diff", shop(), model, options=["--basis", "compact", "--moved"]).split())
    assert "broke" in page.text("#exact-change > p:not(.note)") in said


def test_long_news_is_folded_and_says_what_it_leaves_out(opened, monkeypatch):
    monkeypatch.setattr("rulebase.render.page.report._CHANGED_ROWS", LINES_SHOWN + 2)
    (model := shop().copy()).add([[letter] for letter in "ABCDEFGHIJKL"] * 40)
    page, n_shifts = opened(model, earlier=shop()), rulebase.diff(shop(), model).shifts().height
    assert sum(page.each("#change li", "(line) => line.checkVisibility()")) == LINES_SHOWN
    page.click("#change > details > summary")
    assert page.text("#change > details").startswith("2 more lines")
    assert page.text("#change").endswith(f"And {n_shifts - LINES_SHOWN - 2} more, which are not shown.")


def test_a_limit_that_hides_the_findings_is_named(opened):
    page = opened(shop(), min_confidence=0.9995)
    assert "with a confidence of 99.95% or more" in page.text("#summary")
    assert "All have a confidence of 99.95% or more." in page.text("#about-rules")


def test_a_row_without_an_id_is_named_by_its_items(opened):
    rows = [{"cap": "red", "stem": "thin"}, {"cap": "white", "stem": "thick"}] * 200
    earlier = rulebase.mine(pl.DataFrame(rows), layout="categorical")
    (model := earlier.copy()).add(pl.DataFrame([{"cap": "red", "stem": "thick"}]))
    assert re.search("cap=red.{1,3}stem=thick", opened(model, earlier=earlier).text("#change"))


@pytest.mark.parametrize(("window", "text"), [(timedelta(hours=12), "12 hours."), (timedelta(days=1), "1 day.")])
def test_a_window_is_in_words_and_baskets_go_by_one_name(opened, window, text):
    earlier = rulebase.mine(CAFE / "march.csv", window=window)
    (model := earlier.copy()).add(CAFE / "april-1.csv", expire=True)
    page = opened(model, earlier=earlier, basis="compact")
    assert page.text(".lead").endswith(text)
    assert "transaction" not in page.texts("main")[0].lower()


def test_the_file_holds_no_customer_id(tmp_path):
    earlier, model = cafe()
    rulebase.report(model, tmp_path / "page.html", earlier=earlier, basis="compact")
    page = (tmp_path / "page.html").read_bytes()
    columns = [zlib.decompress(base64.b64decode(each)) for each in re.findall(b'"deflated": "(.*?)"', page)]
    assert len(columns) > 20
    assert re.search(customer := rb"\bC\d{4}\b", (CAFE / "march.csv").read_bytes())
    assert not any(re.search(customer, each) for each in [re.sub(b'"deflated": ".*?"', b"", page), *columns])
