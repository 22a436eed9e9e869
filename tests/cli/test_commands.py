import re
import sys
import time
import types
from contextlib import nullcontext, redirect_stderr
from importlib.metadata import version

import pytest
from support.cli import (
    BASKETS,
    EXAMPLES,
    MORE_BASKETS,
    Stream,
    attempt,
    baskets,
    command,
    listed,
    mined,
    refusal,
    rows,
    written,
)

import rulebase
from rulebase._core import progress
from rulebase._core.messages import notices
from rulebase.cli import status
from rulebase.cli.app import COMMANDS
from rulebase.readers.options import ReadingOptions
from rulebase.rules.filters import Filters, ItemFilters


@pytest.fixture
def model(tmp_path):
    return mined(tmp_path, BASKETS, "--min-count", 4)


@pytest.mark.parametrize("name", [name for names in COMMANDS.values() for name in names])
def test_each_command_has_help_and_a_reference(name):
    assert f"rulebase {name}" in command(name, "--help").out
    assert re.search(rf"\| `{name}[ `]", (EXAMPLES.parent / "docs" / "command.md").read_text(encoding="utf-8"))


def test_version():
    assert command("--version").out == f"rulebase {version('rulebase')}\n"


@pytest.mark.parametrize(
    ("name", "typed"), [("mine", ReadingOptions), ("add", ReadingOptions), ("rules", Filters), ("add", ItemFilters)]
)
def test_every_keyword_of_the_library_is_an_option_of_the_command(name, typed):
    offered = set(re.findall(r"--([\w-]+)", command(name, "--help").out.replace("--measure ", "--measures ")))
    assert {keyword.replace("_", "-") for keyword in typed.__annotations__} <= offered


def test_threshold_window_and_merge(model, tmp_path):
    command("threshold", model, "--min-support", "5%")
    assert listed("rules", model).equals(listed("mine", BASKETS, "--min-count", 20))
    later = mined(tmp_path, MORE_BASKETS, "--min-count", 4, name="later.rb")
    assert "--min-count" in refusal("merge", model, later, "--save", tmp_path / "both.rb")
    command("merge", model, later, "--min-count", 4, "--save", tmp_path / "both.rb")
    assert listed("rules", tmp_path / "both.rb").equals(listed("mine", BASKETS, MORE_BASKETS, "--min-count", 4))
    assert listed("mine", BASKETS, MORE_BASKETS, "--min-count", 4, "--window", 80).equals(listed("rules", later))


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
    assert words in refusal("rules", "model.rb")


def test_cluster_options_reach_the_cluster(monkeypatch):
    asked = []
    module = types.SimpleNamespace(cluster=lambda *where: nullcontext(asked.append(where)))
    monkeypatch.setitem(sys.modules, "rulebase.cluster.workers", module)
    command("mine", BASKETS, "--workers", 3)
    command("mine", BASKETS, "--scheduler", "somewhere")
    assert asked == [(None, 3), ("somewhere", None)]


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


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    monkeypatch.setenv("TERM", "xterm")
    stream, patience = Stream(terminal), time.monotonic() + (60 if terminal else 0.2)
    with redirect_stderr(stream), status.reporting(progress_after=0):
        while "Mining" not in stream.text() and time.monotonic() < patience:
            progress.report("Mining", 0.5)
            time.sleep(0.01)
        notices.info("A notice.")
    assert ("Mining" in stream.text()) == terminal
    assert "A notice." in stream.text()
    assert stream.text().count("\x1b[?25l") == stream.text().count("\x1b[?25h")
    assert not progress.listeners


def test_a_line_break_in_an_item_cannot_forge_a_row_on_a_terminal(tmp_path):
    rulebase.mine([["a\nb\x07", 'c"']], min_count=1).save(tmp_path / "model.rb")
    shown = command("export", tmp_path / "model.rb", "--output", "-", terminal=True).out
    assert shown.splitlines() == ["id,items", r'0,"{""a\nb\x07"", ""c""""""}"']


def test_other_tools_limit_on_length_is_not_taken_for_max_items(model):
    for attempt_in_python in (lambda: rulebase.mine([], max_len=2), lambda: rulebase.load(model).rules(maxlen=2)):
        with pytest.raises(rulebase.InputError, match="max_antecedent= and max_consequent=") as caught:
            attempt_in_python()
        assert "max_items" not in str(caught.value)
    message = refusal("mine", BASKETS, "--max-len", 2)
    assert "--max-antecedent" in message and "--max-items" not in message


@pytest.mark.parametrize(
    "arguments",
    [
        "mine DATA --output GROUPS",
        "add MODEL DATA --output GROUPS",
        "add MODEL DATA --shifts GROUPS",
        "remove MODEL DATA --output GROUPS",
        "contrast DATA --since 5 --output GROUPS",
        "predictors DATA --target jam --output GROUPS",
        "recommend MODEL --baskets DATA --output GROUPS",
        "score MODEL DATA --output GROUPS",
    ],
)
def test_no_command_overwrites_its_file_of_groups(model, tmp_path, arguments):
    names = {"DATA": BASKETS, "MODEL": model, "GROUPS": written(tmp_path / "groups.csv", "jam,sweet\n")}
    before = model.read_bytes()
    message = refusal(*(names.get(word, word) for word in arguments.split()), "--group", names["GROUPS"])
    assert "would overwrite" in message
    assert (names["GROUPS"].read_text(), model.read_bytes()) == ("jam,sweet\n", before)


def test_no_output_takes_the_place_of_a_part_or_a_folder_of_parts(tmp_path):
    model = mined(tmp_path, BASKETS, "--rows-in", tmp_path / "rows")
    (part,) = (tmp_path / "rows").glob("*.parquet")
    assert "holds a model's transactions" in refusal("rules", model, "--output", part)
    command("parts", model, "--check")
    assert "would overwrite" in refusal("mine", BASKETS, "--rows-in", tmp_path / "new", "--save", tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "arguments",
    ["add MODEL EMPTY", "remove MODEL FILE EMPTY", "mine EMPTY", "mine FILE --save EMPTY", "rules MODEL -o EMPTY"],
)
def test_an_empty_path_is_not_the_current_folder(model, monkeypatch, arguments):
    monkeypatch.chdir(written(model.with_name("other.csv"), "a,b\n").parent)
    names = {"MODEL": model, "FILE": BASKETS, "EMPTY": ""}
    assert "The path is empty" in refusal(*(names.get(word, word) for word in arguments.split()))


def test_weighted_transactions_are_listed_with_their_weights(tmp_path):
    data = written(tmp_path / "counted.csv", "id,item,n\n1,tea,3\n2,jam,1\n")
    model = mined(tmp_path, data, "--transaction", "id", "--item", "item", "--weight", "n")
    assert rows(command("transactions", model).out) == ["id weight items", "1 3 tea", "2 1 jam"]
