import polars as pl
import pytest
from rich.cells import cell_len
from support.cli import BASKETS, EXAMPLES, command, info, listed, mined, rows, written

import rulebase
from rulebase.render.terminal.words import figure


@pytest.fixture
def model(tmp_path):
    return mined(tmp_path, BASKETS, "--min-count", 4)


def test_mine_shows_a_summary_and_the_findings():
    _, out, err = command("mine", BASKETS)
    assert out.startswith("400 baskets with 35 different items.\n\nFindings")
    assert "flour → sugar" in out
    assert "40 baskets, where 5 would be expected; 88.9% of the 45 with flour" in out
    assert "48 12.0% 100% 5.88 tomato sauce → pasta" in rows(command("mine", BASKETS, "--basis", "compact").out)
    assert "one basket a line" in err
    assert "concepts" not in out + err
    assert "(chosen automatically)" in command("mine", BASKETS, "--output", "-").err
    assert "(chosen automatically)" in command("mine", BASKETS, "--basis", "compact").out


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
        ("--consequent-has-any beer --consequent-has-any sugar", {"consequent_has_any": ["beer", "sugar"]}),
        ("--alpha 0.001 --measure improvement", {"basis": "findings", "alpha": 0.001, "measures": "improvement"}),
    ],
)
def test_filters_reach_the_library(model, tmp_path, arguments, query):
    command("rules", model, *arguments.split(), "--output", tmp_path / "rules.parquet")
    expected = rulebase.load(model).rules(**query)
    assert expected.height
    assert pl.read_parquet(tmp_path / "rules.parquet").equals(expected)


@pytest.mark.parametrize("basis", [[], ["--basis", "compact"]])
def test_top_writes_the_rules_of_the_screen(model, basis):
    screen, written_rules = command("rules", model, "--top", 4, *basis).out, listed("rules", model, "--top", 4, *basis)
    assert screen.count("→") == written_rules.height == 4
    for left, right in written_rules["antecedent", "consequent"].rows():
        assert f"{left[1:-1]} → {right[1:-1]}" in screen


def test_noise_says_so_and_a_context_shows_its_rules(tmp_path):
    noise = written(tmp_path / "noise.csv", "a,b\na,c\nb,c\na,b,c\n")
    assert "Nothing stands out from chance. To list the exact rules" in command("mine", noise).out
    assert "from the compact basis" in command("mine", EXAMPLES / "animals.cxt").out


def test_only_the_whole_number_of_generators_goes_by_that_name(tmp_path):
    saved = mined(tmp_path, EXAMPLES / "animals.cxt")
    context = rulebase.load(saved)
    concepts = context.concepts().select("count", pl.col("generators").list.len())
    n_occurring = concepts.filter(pl.col("count") > 0)["generators"].sum()
    assert context.n_generators == concepts["generators"].sum() > n_occurring
    for sizes in (context.info(), info(saved)):
        assert (sizes["generators"], sizes["occurring_generators"]) == (None, n_occurring)
    assert "generators" not in command("mine", EXAMPLES / "animals.cxt").out
    assert [row for row in rows(command("info", saved).out) if "generators" in row] == [
        f"occurring generators {n_occurring}"
    ]
    context.set_threshold(min_count=1)
    assert context.info()["generators"] == context.n_generators == n_occurring


def test_an_empty_result_says_why(model):
    assert "Loosen --min-lift" in command("rules", model, "--min-lift", 900).out
    assert "Loosen --min-lift" in command("rules", model, "--min-lift", 900, "--output", "-").err
    command("threshold", model, "--min-count", 50)
    assert "'jam' is in 35 transactions only" in command("rules", model, "--has", "jam").out
    assert "lower --min-count" in command("recommend", model, "jam", "--by", "lift").out
    command("remove", model, BASKETS)
    for name in ("rules", "concepts", "transactions"):
        assert "no transactions" in command(name, model).out


def test_figures_never_mislead(model):
    assert "infinite" in command("rules", model, "--by", "conviction").out
    assert "undefined" in command("mine", EXAMPLES / "animals.cxt", "--basis", "generic", "--top", 99).out
    assert [figure("confidence", share) for share in (1, 0.99999, 0.00002, 0)] == ["100%", "99.9%", "0.0020%", "0%"]


def test_long_items_wrap_on_a_terminal_and_stay_on_one_line_in_a_pipe(tmp_path):
    left, right = "very long name " * 8 + "end", "緑茶" * 30
    model = mined(
        tmp_path, written(tmp_path / "long.csv", f"x,y\n{left},{right}\n" * 20), "--layout", "baskets", "--no-header"
    )
    assert f"{left} → {right}" in command("rules", model, "--antecedent-has", left).out
    for more in ([], ["--basis", "compact", "--measure", "confidence_floor", "--measure", "antecedent_support"]):
        wrapped = command("rules", model, *more, terminal=True).out
        assert max(map(cell_len, wrapped.splitlines())) <= 80
        assert f"{left}→{right}".replace(" ", "") in "".join(wrapped.split())
    assert "x -> y" in command("rules", model, encoding="ascii").out
