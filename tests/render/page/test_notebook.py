import re
from html.parser import HTMLParser

from support import ROOT
from support.pages import HOSTILE, JARGON, sales, shop, shop_baskets

import rulebase
from rulebase.render.page.notebook import change_html, change_text, model_html


class View(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.pieces.append(" " if tag == "td" else "")

    def handle_data(self, data):
        self.pieces.append(data)


def test_a_model_shows_its_size_and_findings_in_plain_words():
    view, best = View(model_html(shop())), shop().highlights(1).row(0, named=True)
    assert "600 baskets with 14 different items." in view.text
    assert f"{best['antecedent'][0]} → {best['consequent'][0]}" in view.text
    assert f"{best['count']} baskets, where {best['expected']:.0f} would be expected" in view.text
    assert not JARGON.search(view.text)


def test_models_without_findings_say_so():
    assert "The model is empty" in model_html(rulebase.mine([]))
    view = View(model_html(rulebase.mine(shop_baskets(300, 1, []), window=200)))
    assert "in a window of 200 baskets. Nothing stands out from chance" in view.text


def test_a_context_shows_implications_and_their_exact_change():
    model = rulebase.mine(ROOT / "examples" / "animals.cxt")
    assert "10 objects with 8 attributes. Implications" in View(model_html(model)).text
    change = model.add([["has fur", "flies"]], ids=["moth"])
    text = View(change_html(change)).text
    assert f"Broken rules: {change.broken().height}" in text
    assert "moth" in text
    assert "chance" not in text


def test_a_change_shows_its_shifts_in_plain_words():
    model = rulebase.mine(shop_baskets(600, 1, []))
    assert repr(model.add(shop_baskets(30, 2, []))).endswith("(30 added). No change beyond chance.")
    change = model.add(shop_baskets(600, 3, [("tea", "ham")]))
    text = View(change_html(change)).text
    assert change_text(change) in text
    assert change.shifts().height
    assert all(row["consequent"][0] in text for row in change.shifts().to_dicts())
    assert not JARGON.search(text)


def test_a_trend_shows_a_chart_above_its_table():
    trend = sales().trend("beach spade", "tin bucket")
    html = trend._repr_html_()
    bars = re.findall(r'<rect x="(\d+).*height="(\d+)"', html)
    assert bars == [(str(period.day - 1), str(count)) for period, count in trend["period", "count"].rows()]
    assert [float(y) for y in re.findall(r",(\S+) ", re.search("<polyline.*", html)[0])] == trend["expected"].to_list()
    assert html.index("<svg") < html.index("<table")
    for derived in (trend.head(1), trend.clear(), trend.drop("expected"), trend.cast({"count": str})):
        assert "<svg" not in derived._repr_html_()


def test_the_size_guard_does_not_stop_a_display():
    model = rulebase.mine([[item] for item in range(100)], min_count=1, max_size=300)
    assert "too large to list" in change_text(model.set_threshold(min_count=0))
    assert "100 different items" in model._repr_html_()


def test_hostile_names_stay_text():
    for name, shown in HOSTILE.items():
        model = rulebase.mine([[name, "plain"], ["other", "more"]] * 40, min_count=1)
        for view in (View(model._repr_html_()), View(model.add([[name, "more"]] * 40)._repr_html_())):
            assert shown in view.pieces
            assert not {"script", "img", "title"} & set(view.tags)
