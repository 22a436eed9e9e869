import io
import re
import sys
import time
import types
from contextlib import nullcontext, redirect_stderr
from dataclasses import fields
from importlib.metadata import version

import polars as pl
import pytest
from rich.cells import cell_len
from support.cli import BASKETS, EXAMPLES, MORE_BASKETS, Stream, attempt, command, info, mined, refusal, rows

import rulebase
from rulebase._core import progress
from rulebase._core.errors import notices
from rulebase.cli import options, status
from rulebase.cli.app import COMMANDS
from rulebase.readers.recipe import OPTIONS
from rulebase.render.terminal.words import figure
from rulebase.rules.listing import Query

INVOICE_OPTIONS = ("--transaction", "Invoice", "--item", "Code", "--name", "Description", "--where", "Quantity > 0")


@pytest.fixture
def model(tmp_path):
    return mined(tmp_path, BASKETS, "--min-count", 4)


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def listed(*arguments):
    return pl.read_csv(io.StringIO(command(*arguments, "--output", "-").out))


def baskets(path=BASKETS):
    return [set(line.split(",")) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", [name for names in COMMANDS.values() for name in names])
def test_each_command_has_help_and_a_reference(name):
    assert f"rulebase {name}" in command(name, "--help").out
    assert f"rulebase {name} " in (EXAMPLES.parent / "docs" / "command.md").read_text(encoding="utf-8")


def test_version():
    assert command("--version").out == f"rulebase {version('rulebase')}\n"


def test_every_library_option_is_an_option_of_the_command():
    assert {each.name for each in fields(options.Reading)} == set(OPTIONS)
    offered = {each.name for group in (options.Filters, options.Basis) for each in fields(group)}
    assert offered | {"top", "by", "base_rates"} == {each.name for each in fields(Query)}


def test_mine_shows_a_summary_and_the_highlights():
    _, out, err = command("mine", BASKETS)
    assert "400 transactions with 35 items." in out
    assert "48 12.0% 100% 5.88 tomato sauce → pasta" in rows(out)
    assert out.count("→") == 20
    assert "--output FILE writes all" in out
    assert "one basket a line" in err
    assert "chose min count" in err


def test_output_holds_the_whole_basis_and_views_leave_out_base_rates(model, tmp_path):
    command("mine", BASKETS, "--min-count", 4, "--output", tmp_path / "rules.parquet")
    assert pl.read_parquet(tmp_path / "rules.parquet").equals(rulebase.load(model).rules())
    assert "{}" in listed("mine", BASKETS, "--min-count", 4)["antecedent"]
    assert "{}" not in command("rules", model, "--by", "count").out
    assert "{} → milk" in command("rules", model, "--by", "count", "--base-rates").out


@pytest.mark.parametrize(
    ("arguments", "query"),
    [
        ("--has milk --has bread --lacks jam", {"has": ["milk", "bread"], "lacks": "jam"}),
        ("--antecedent-has flour --max-consequent 1", {"antecedent_has": "flour", "max_consequent": 1}),
        ("--at-least lift=3 --at-least lift=2 --at-most support=7%", {"min_lift": 3, "at_most": {"support": 0.07}}),
        ("--basis all --min-confidence 80%", {"basis": "all", "min_confidence": 0.8}),
        ("--by lift --top 7 --measure zhang", {"by": "lift", "top": 7, "measures": "zhang"}),
    ],
)
def test_filters_reach_the_library(model, tmp_path, arguments, query):
    command("rules", model, *arguments.split(), "--output", tmp_path / "rules.parquet")
    expected = rulebase.load(model).rules(**query)
    assert expected.height
    assert pl.read_parquet(tmp_path / "rules.parquet").equals(expected)


def test_add_shows_what_broke_and_exports_the_change(model, tmp_path):
    old = rulebase.load(model)
    out = command("add", model, MORE_BASKETS, "--output", tmp_path / "change.parquet", "--moved").out
    breakers = [
        400 + n for n, items in enumerate(baskets(MORE_BASKETS)) if "parmesan" in items and "pasta" not in items
    ]
    lines = rows(out)
    assert "transactions 400 → 480 (80 added)" in lines
    at = lines.index("28 → 29 100% → 93.5% 5.88 → 5.68 parmesan → pasta")
    assert lines[at + 1] == "broken by {}, {}".format(*breakers)
    assert "0 → 15 n/a → 88.2% n/a → 20.17 charcoal → sausages" in lines
    assert "figures moved" in out
    expected = rulebase.diff(old, rulebase.load(model)).rules(moved=True)
    assert pl.read_parquet(tmp_path / "change.parquet").equals(expected)


def test_diff_shows_what_add_showed(model, tmp_path):
    later = mined(tmp_path, BASKETS, "--min-count", 4, name="later.rb")
    assert command("add", later, MORE_BASKETS).out == command("diff", model, later).out


def test_a_file_counts_once_unless_asked_again(model):
    _, out, err = command("add", model, BASKETS)
    assert "Nothing changed" in out
    assert "--again" in err
    command("add", model, BASKETS, "--again")
    assert info(model)["transactions"] == 800


@pytest.mark.parametrize("what", [[MORE_BASKETS], range(400, 480)])
def test_remove_undoes_add(model, what):
    before = listed("rules", model)
    command("add", model, MORE_BASKETS)
    assert "480 → 400 (80 removed)" in command("remove", model, *what).out
    assert listed("rules", model).equals(before)


def test_remove_asks_when_a_name_is_both_an_id_and_a_file(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path / "7", "milk,bread\n")
    assert "--id 7" in refusal("remove", model, 7)
    command("remove", model, "--id", 7)
    assert 7 not in listed("transactions", model)["id"]


def test_add_remembers_the_reading_and_options_override_it(tmp_path):
    first, second = sorted((EXAMPLES / "invoices").iterdir())
    model = mined(tmp_path, first, *INVOICE_OPTIONS, "--min-count", 2)
    renamed = written(tmp_path / "renamed.csv", second.read_text().replace("Code", "Article", 1))
    assert "Code" in refusal("add", model, renamed)
    command("add", model, renamed, "--item", "Article")
    assert listed("rules", model).equals(listed("mine", EXAMPLES / "invoices", *INVOICE_OPTIONS, "--min-count", 2))
    assert "--where 'Quantity > 0'" in command("info", model).out
    assert '"Saucer, blue"' in command("count", model, "00112").out


def test_threshold_window_and_merge(model, tmp_path):
    command("threshold", model, "--min-support", "5%")
    assert listed("rules", model).equals(listed("mine", BASKETS, "--min-count", 20))
    later = mined(tmp_path, MORE_BASKETS, "--min-count", 4, name="later.rb")
    assert "--min-count" in refusal("merge", model, later, "--save", tmp_path / "both.rb")
    command("merge", model, later, "--min-count", 4, "--save", tmp_path / "both.rb")
    assert listed("rules", tmp_path / "both.rb").equals(listed("mine", BASKETS, MORE_BASKETS, "--min-count", 4))
    assert listed("mine", BASKETS, MORE_BASKETS, "--min-count", 4, "--window", 80).equals(listed("rules", later))


@pytest.mark.parametrize(
    "mistake",
    [
        ["--basis", "genric"],
        ["--min-confidence", "60"],
        ["--output", "change.pdf"],
        ["--output", "nowhere/change.csv"],
        ["--max-size", "10"],
        ["missing.csv"],
    ],
)
def test_a_failed_update_saves_nothing(model, tmp_path, monkeypatch, mistake):
    monkeypatch.chdir(tmp_path)
    content = model.read_bytes()
    refusal("add", model, MORE_BASKETS, *mistake)
    assert model.read_bytes() == content


def test_a_change_too_large_to_list_still_lands(model, tmp_path):
    _, out, err = command("add", model, MORE_BASKETS, "--basis", "all", "--max-size", 1200)
    assert "too large to list" in err
    assert "400 → 480" in out
    assert "was updated" in refusal("remove", model, MORE_BASKETS, "--basis", "all", "--output", tmp_path / "c.csv")
    assert info(model)["transactions"] == 400


def test_nothing_of_value_is_overwritten(model, tmp_path):
    (tmp_path / "days").mkdir()
    data, notes = written(tmp_path / "days" / "a.csv", "a,b\na,c\n"), written(tmp_path / "notes.txt", "mine")
    (tmp_path / "link.csv").symlink_to(data)
    (tmp_path / "model.csv").write_bytes(model.read_bytes())
    files = [data, notes, model, tmp_path / "model.csv"]
    before = [each.read_bytes() for each in files]
    for arguments in (
        ["mine", data, "--output", data],
        ["mine", data, "--output", tmp_path / "link.csv"],
        ["mine", tmp_path / "days", "--output", data],
        ["mine", data, "--save", data],
        ["mine", data, "--save", notes],
        ["mine", data, "--save", tmp_path / "new.csv", "--output", tmp_path / "new.csv"],
        ["add", model, data, "--output", data],
        ["rules", model, "--output", model],
        ["rules", model, "--output", tmp_path / "model.csv"],
        ["merge", model, tmp_path / "model.csv", "--save", model],
    ):
        assert refusal(*arguments).startswith(("Error: --save would overwrite", "Error: --output would overwrite"))
    assert [each.read_bytes() for each in files] == before


def test_questions_agree_with_the_file(model):
    with_flour = [n for n, items in enumerate(baskets()) if "flour" in items]
    without_sugar = [n for n in with_flour if "sugar" not in baskets()[n]]
    assert f"count {len(with_flour)} of 400 transactions" in rows(command("count", model, "flour").out)
    assert "closure bread, jam" in rows(command("count", model, "jam").out)
    assert listed("transactions", model, "flour")["id"].to_list() == with_flour
    rule = ("--if", "flour", "--then", "sugar")
    assert listed("transactions", model, *rule).height == len(with_flour) - len(without_sugar)
    exceptions = rows(command("transactions", model, *rule, "--exceptions").out)[1:]
    assert [int(line.split()[0]) for line in exceptions] == without_sugar
    explanation = rows(command("explain", model, *rule).out)
    assert f"confidence {1 - len(without_sugar) / len(with_flour):.1%}" in explanation
    assert explanation[-1].endswith("flour → sugar")


def test_recommend_and_score(model):
    assert "because flour → sugar" in rows(command("recommend", model, "flour").out)
    offers = listed("recommend", model, "--baskets", MORE_BASKETS, "--top", 1)
    assert offers["item"].equals(rulebase.load(model).recommend(MORE_BASKETS, 1)["item"])
    assert "48 → 8 100% 5.88 → 7.27 tomato sauce → pasta" in rows(command("score", model, MORE_BASKETS).out)
    assert listed("score", model, MORE_BASKETS).height == rulebase.load(model).rules().height


def test_a_context_goes_out_as_it_came_in(tmp_path):
    model = mined(tmp_path, EXAMPLES / "animals.cxt")
    command("export", model, "--output", tmp_path / "out.cxt")
    assert listed("concepts", mined(tmp_path, tmp_path / "out.cxt", name="again.rb")).equals(listed("concepts", model))
    assert listed("concepts", model, "--top", 9).equals(listed("concepts", model).head(9))
    assert "generator: has fur" in command("concepts", model).out


def test_report_and_diagram(tmp_path):
    model = mined(tmp_path, EXAMPLES / "animals.cxt")
    command("report", model, "--output", tmp_path / "page.html", "--title", "Ten animals", "--earlier", model)
    assert "Ten animals" in (tmp_path / "page.html").read_text(encoding="utf-8")
    command("diagram", model, "--output", tmp_path / "part.dot", "--around", "has fur")
    assert "has fur" in (tmp_path / "part.dot").read_text(encoding="utf-8")
    assert ".svg" in refusal("diagram", model, "--output", tmp_path / "part.png")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("count MODEL mlik", "'milk'"),
        ("transactions MODEL --if jam --then braed", "'bread'"),
        ("recommend MODEL flor", "'flour'"),
        ("rules MODEL --by lfit", "'lift'"),
        ("rules MODEL --at-least lift", "lift=2"),
        ("rules MODEL --top 0", "--top"),
        ("rules MODEL --nope", "rulebase rules --help"),
        ("rules FILE", "not a rulebase model"),
        ("remove MODEL 9999", "9999"),
        ("threshold MODEL", "--min-count"),
        ("mine FILE --min-support 5", "5%"),
        ("mine FILE --min-support 1% --min-count 3", "not both"),
        ("mine missing.csv", "missing.csv"),
    ],
)
def test_a_mistake_gets_advice(model, arguments, advice):
    assert advice in refusal(*({"MODEL": model, "FILE": BASKETS}.get(word, word) for word in arguments.split()))


@pytest.mark.parametrize(("error", "words"), [(MemoryError(), "Out of memory"), (OSError(5, "Disk fell out"), "Disk")])
def test_trouble_with_the_machine_is_no_traceback(monkeypatch, error, words):
    def fail(path):
        raise error

    monkeypatch.setattr(rulebase, "load", fail)
    assert words in refusal("info", "model.rb")


def test_cluster_options_reach_the_cluster(monkeypatch):
    asked = []
    module = types.SimpleNamespace(cluster=lambda *where: nullcontext(asked.append(where)))
    monkeypatch.setitem(sys.modules, "rulebase.cluster.mining", module)
    command("mine", BASKETS, "--workers", 3)
    command("mine", BASKETS, "--scheduler", "somewhere")
    assert asked == [(None, 3), ("somewhere", None)]


def test_an_empty_result_says_why(model):
    assert "Loosen --min-lift" in command("rules", model, "--min-lift", 900).out
    assert "Loosen --min-lift" in command("rules", model, "--min-lift", 900, "--output", "-").err
    command("threshold", model, "--min-count", 50)
    assert "'jam' is in 35 transactions only" in command("rules", model, "--has", "jam").out
    assert "lower --min-count" in command("recommend", model, "jam").out
    command("remove", model, BASKETS)
    for name in ("rules", "concepts", "transactions"):
        assert "no transactions" in command(name, model).out


def test_figures_never_mislead(model):
    assert "infinite" in command("rules", model, "--by", "conviction").out
    assert "undefined" in command("mine", EXAMPLES / "animals.cxt", "--basis", "generic", "--top", 99).out
    assert [figure("confidence", share) for share in (1, 0.99999, 0.00002, 0)] == ["100%", "99.9%", "0.0020%", "0%"]


@pytest.mark.parametrize("terminal", [False, True])
def test_users_text_stays_text(tmp_path, terminal):
    data = written(tmp_path / "\x1b[2J.csv", "[red]a[/],:smile:,x\x1b[31my,\u202eb\x9b\n" * 3)
    model = mined(tmp_path, data, "--layout", "baskets")
    for arguments in (["mine", data, "--layout", "baskets"], ["concepts", model], ["count", model, "x\x1b[31m"]):
        _, out, err = attempt(*arguments, terminal=terminal)
        assert not re.search("[\x1b\x9b\u202e]", out + err)
        assert r"x\x1b[31my" in out + err
    assert ":smile:, [red]a[/]" in command("concepts", model, terminal=terminal).out
    assert ("\x1b" in command("concepts", model, "--output", "-", terminal=terminal).out) != terminal
    assert "\x1b" not in refusal("rules", model, "--\x1b[2J", terminal=terminal)


def test_long_items_wrap_on_a_terminal_and_stay_on_one_line_in_a_pipe(tmp_path):
    left, right = "very long name " * 8 + "end", "緑茶" * 30
    model = mined(tmp_path, written(tmp_path / "long.csv", f"{left},{right}\nx,y\n" * 2), "--layout", "baskets")
    assert f"{left} → {right}" in command("rules", model).out
    for more in ([], ["--measure", "confidence_floor", "--measure", "antecedent_support"]):
        wrapped = command("rules", model, *more, terminal=True).out
        assert max(map(cell_len, wrapped.splitlines())) <= 80
        assert f"{left}→{right}".replace(" ", "") in "".join(wrapped.split())
    assert "x -> y" in command("rules", model, encoding="ascii").out


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    monkeypatch.setattr(status, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    stream, patience = Stream(terminal), time.monotonic() + (60 if terminal else 0.2)
    with redirect_stderr(stream), status.reporting():
        while "Mining" not in stream.text() and time.monotonic() < patience:
            progress.report("Mining", 0.5)
            time.sleep(0.01)
        notices.info("A notice.")
    assert ("Mining" in stream.text()) == terminal
    assert "A notice." in stream.text()
    assert stream.text().count("\x1b[?25l") == stream.text().count("\x1b[?25h")
    assert not progress.listeners
