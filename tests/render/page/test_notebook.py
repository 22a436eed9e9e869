from html.parser import HTMLParser

from support.pages import HOSTILE, PAPER, hostile_models, paper_models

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


def test_a_model_shows_its_sizes_and_a_few_rules():
    view = View(model_html(rulebase.mine(PAPER, min_support=0.1, window=20)))
    assert "9 transactions of 8 distinct items. At min support 10% (1 transaction or more)" in view.text
    assert "17 concepts. It keeps the last 20 transactions." in view.text
    assert "f → h 3 100% 2.25" in view.text
    assert view.tags.count("tr") == 6


def test_models_without_findings_say_so():
    assert "The model is empty" in model_html(rulebase.mine([]))
    assert "No rule has a lift above 1" in model_html(rulebase.mine([["a"], ["b"]], min_count=1))


def test_a_change_is_summed_up():
    model, _ = paper_models(1)
    change = model.add(PAPER[8:], ids=[9])
    text = change_text(change)
    assert text.startswith("Transactions: 1 added. Concepts: 5 new, 6 modified, 4 genitors. Rules: ")
    assert text.endswith(f"broke {change.broken().height} exact rules.")
    assert text in View(change_html(change)).text
    assert "c d → b 3 100% → 75.0% 2.67 → 2.25 9" in View(change_html(change)).text


def test_rules_that_only_restate_a_support_are_not_counted():
    model = rulebase.mine([["a"], ["b"]], min_count=1)
    change = model.add([["c"]])
    assert [] in change.rules()["antecedent"].to_list()
    assert "Rules: no change." in change_text(change)


def test_a_stale_change_is_a_sentence():
    model = rulebase.mine(PAPER * 50, min_count=1)
    change = model.add([["a", "b"]])
    model.add([["a", "g"]])
    assert change_text(change).startswith("The model was updated again")
    assert change_text(change) in View(change_html(change)).text


def test_the_size_guard_does_not_stop_a_display():
    model = rulebase.mine([[item] for item in range(100)], min_count=0, max_size=300)
    assert "102 concepts" in model_html(model)
    assert "too many to compare" in change_text(model.add([[0, 1]]))


def test_hostile_names_stay_text():
    for name, shown in HOSTILE.items():
        model = rulebase.mine([[name, "plain"], ["other"]], min_count=1)
        for view in (View(model_html(model)), View(change_html(model.add([[name]])))):
            assert shown in view.pieces
    view = View(change_html(rulebase.diff(*hostile_models())))
    assert not {"script", "img", "title"} & set(view.tags)


def test_models_and_changes_display_themselves():
    model = rulebase.mine([["tea", "milk"]] * 5 + [["jam"]] * 5, min_count=1)
    assert "milk" in model._repr_html_()
    change = model.add([["tea"]])
    assert "tea" in change._repr_html_()
    assert "Transactions: 1 added." in repr(change)
