"""What can be told from the page's file, without a browser."""

import html
import re
from itertools import pairwise

import pytest
from support import ROOT
from support.cli import command
from support.pages import JARGON, paper_models, shop, shop_baskets

import rulebase
from rulebase.render.page.report import CARDS, report
from rulebase.render.summary import model_summary


@pytest.fixture
def text_of(tmp_path):
    def text_of(model, **options):
        report(model, tmp_path / "page.html", **options)
        body = re.search(r"<main>.*</main>", (tmp_path / "page.html").read_text("utf-8"), re.DOTALL)[0]
        return " ".join(re.sub(r"<[^>]*>", "", body).split())

    return text_of


def test_the_opening_gives_findings_and_shifts_in_plain_words(text_of):
    (model := shop().copy()).add(shop_baskets(600, 2, [("bread", "Crème")]))
    opening, _, lattice = text_of(model, earlier=shop()).partition("Explore the rules")
    best = model.highlights(1).row(0, named=True)
    assert "1,200 baskets with 14 different items." in opening
    assert f"{best['count']} baskets, where {best['expected']:.0f} would be expected" in opening
    assert f"{rulebase.diff(shop(), model).shifts().height} shifts beyond chance" in opening
    assert not JARGON.search(opening)
    assert all(f"A {term} is" in lattice for term in ("concept", "generator", "basis"))


def test_the_least_confidence_also_holds_for_the_opening(text_of):
    assert "would be expected" in text_of(shop(), min_confidence=0.5)
    assert "would be expected" not in (text := text_of(shop(), min_confidence=1))
    assert "Nothing stands out from chance at min count 5 among the rules with a confidence of 100% or more." in text


def test_the_page_and_the_notebook_say_every_sentence_of_the_summary(text_of):
    model = rulebase.mine(
        shop_baskets(2000, 1, list(pairwise(["tea", "milk", "ham", "eggs", "rice", "bread", "Crème"])))
    )
    for text, n in ((text_of(model), CARDS), (" ".join(re.sub("<[^>]*>", "", model._repr_html_()).split()), 5)):
        summary = model_summary(model, n)
        assert any("sums up the best of" in note for note in summary.notes)
        sentences = [summary.overview, summary.heading, *summary.notes, *(entry.sentence for entry in summary.entries)]
        assert [sentence for sentence in sentences if sentence not in html.unescape(text)] == []


def test_a_context_opens_with_implications_and_has_the_textbook_diagram(text_of, tmp_path):
    text = text_of(rulebase.mine(ROOT / "examples" / "animals.cxt"))
    assert "Implications" in text
    assert "Findings" not in text
    assert "<circle" in (tmp_path / "page.html").read_text("utf-8")


def test_a_page_says_when_it_holds_part_of_a_basis(text_of):
    model = paper_models(1)[1]
    n = model.rules(base_rates=False).height
    assert "page holds" not in text_of(model, max_rules=n)
    assert "page holds" in text_of(model, max_rules=n - 1)


def test_very_long_rules_do_not_swell_the_page(text_of, tmp_path):
    assert "holds only the best" in text_of(rulebase.mine([list(range(3000)), [0, 1], [1, 2]], min_count=1))
    assert (tmp_path / "page.html").stat().st_size < 2_000_000  # All nine million items would take over 3 MB.


def test_what_changed_appears_only_with_an_earlier_model(text_of):
    earlier, model = paper_models(1)
    assert "What changed" not in text_of(model)
    assert "5 new, 6 modified, 4 genitors" in text_of(model, earlier=earlier, basis="compact")
    assert "Min count: 3 → 1" in text_of(model, earlier=paper_models(3)[1])
    assert "9 removed" in text_of(rulebase.mine([]), earlier=model)


def test_the_commands_write_what_the_library_does(tmp_path):
    earlier, model = paper_models(1)
    earlier.save(tmp_path / "old.rb")
    model.save(tmp_path / "new.rb")
    files = (tmp_path / "new.rb", "--earlier", tmp_path / "old.rb", "--output")
    command("report", *files, tmp_path / "a.html", "--basis", "generic", "--min-confidence", "50%")
    report(model, tmp_path / "b.html", earlier=earlier, basis="generic", min_confidence=0.5)
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    command("diagram", *files, tmp_path / "a.svg", "--stable", 5, "--style", "textbook")
    assert (tmp_path / "a.svg").read_text("utf-8") == rulebase.diagram(
        model, earlier=earlier, stable=5, style="textbook"
    ).svg


@pytest.mark.parametrize("options", [{"max_rules": 0}, {"basis": "best"}, {"min_confidence": 2}, {"earlier": "old.rb"}])
def test_a_bad_option_leaves_the_old_file(tmp_path, options):
    (path := tmp_path / "page.html").write_text("old")
    with pytest.raises(rulebase.InputError):
        report(paper_models()[1], path, **options)
    assert path.read_text() == "old"


def test_a_missing_folder_is_explained(tmp_path):
    with pytest.raises(rulebase.InputError, match="Cannot write"):
        report(paper_models()[1], tmp_path / "nowhere" / "page.html")


def test_rows_on_disk_give_the_same_page(tmp_path):
    baskets = shop_baskets(300, 1, [("tea", "milk")])
    for name, options in {"memory": {}, "disk": {"rows_in": tmp_path / "rows"}}.items():
        earlier = rulebase.mine(baskets, min_count=60, **options)
        (model := earlier.copy()).add(shop_baskets(50, 2, []))
        report(model, tmp_path / f"{name}.html", earlier=earlier)
    assert (tmp_path / "disk.html").read_bytes() == (tmp_path / "memory.html").read_bytes()
