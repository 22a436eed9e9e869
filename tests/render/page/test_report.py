"""What can be told from the page's file, without a browser."""

import re

import pytest
from support.pages import paper_models

import rulebase
from rulebase.render.page.report import report


@pytest.fixture
def text_of(tmp_path):
    def text_of(model, **options):
        report(model, tmp_path / "page.html", **options)
        body = re.search(r"<main>.*</main>", (tmp_path / "page.html").read_text("utf-8"), re.DOTALL)[0]
        return " ".join(re.sub(r"<[^>]*>", "", body).split())

    return text_of


def test_the_summary_gives_the_data_the_threshold_and_findings(text_of):
    text = text_of(paper_models(3)[1], basis="generic", min_confidence=0.5)
    assert "9 transactions of 8 distinct items. At min count 3, the model has 9 concepts." in text
    assert "the 5 rules of the generic basis, at a confidence of 50.0% or more." in text
    assert "f → h Of the 3 transactions with the left side, 100% also hold the right, against 44.4% overall" in text


def test_a_page_says_when_it_holds_part_of_a_basis(text_of):
    model = paper_models(1)[1]
    n = model.rules(base_rates=False).height
    assert "only part" not in text_of(model, max_rules=n)
    assert f"only part of the compact basis: the {n - 1} rules with the most interest." in text_of(
        model, max_rules=n - 1
    )


def test_what_changed_appears_only_with_an_earlier_model(text_of):
    earlier, model = paper_models(1)
    assert "What changed" not in text_of(model)
    assert "Transactions: 1 added. Concepts: 5 new, 6 modified, 4 genitors." in text_of(model, earlier=earlier)
    assert "a concept needs went from 3 to 1" in text_of(model, earlier=paper_models(3)[0])
    assert "Transactions: 9 removed" in text_of(rulebase.mine([]), earlier=model)


@pytest.mark.parametrize("options", [{"max_rules": 0}, {"basis": "best"}, {"min_confidence": 2}, {"earlier": "old.rb"}])
def test_a_bad_option_leaves_the_old_file(tmp_path, options):
    (path := tmp_path / "page.html").write_text("old")
    with pytest.raises(rulebase.InputError):
        report(paper_models()[1], path, **options)
    assert path.read_text() == "old"


def test_a_missing_folder_is_explained(tmp_path):
    with pytest.raises(rulebase.InputError, match="Cannot write"):
        report(paper_models()[1], tmp_path / "nowhere" / "page.html")
