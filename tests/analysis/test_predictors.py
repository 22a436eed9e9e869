import operator
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

import rulebase
from rulebase.analysis.predictors.catalogue import Catalogue, cuts_of
from rulebase.analysis.predictors.conditions import positions, rows_matching
from rulebase.analysis.predictors.sampling import Units, customers_as_units

col = pl.col


def people(n, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "age": random.integers(18, 90, n),
            "dose": random.lognormal(1.5, 1, n).round(3),
            "ward": random.choice(list("abcde"), n),
            "smokes": random.random(n) < 0.3,
            "level": pl.Series(np.where(random.random(n) < 0.15, np.nan, random.normal(size=n)), nan_to_null=True),
            "seen": [date(2020, 1, 1) + timedelta(int(days)) for days in random.integers(0, 1000, n)],
        }
    )


def with_outcome(table, planted, inside=0.9, outside=0.03, seed=1):
    chances = np.where(table.select(planted.fill_null(False)).to_series(), inside, outside)
    return table.with_columns(sick=np.where(np.random.default_rng(seed).random(table.height) < chances, "yes", "no"))


def rows_of(rules, data):
    pairs = rulebase.matches(rules, data)
    return [set(pairs.filter(rule=number)["row"]) for number in range(rules.height)]


PLANTED = {
    "age ≥ 65; smokes=true": (col("age") >= 65) & col("smokes"),
    "age ≥ 40; age < 50": col("age").is_between(40, 49),
    "dose ≥ 10; ward is not c": (col("dose") >= 10) & (col("ward") != "c"),
    "smokes=false; level is missing": col("level").is_null() & ~col("smokes"),
    "ward=a; seen ≥ 2022-01-01": (col("ward") == "a") & (col("seen") >= date(2022, 1, 1)),
    "age < 60; ward is not a; smokes=true; level is known": (
        (col("age") < 60) & (col("ward") != "a") & col("smokes") & col("level").is_not_null()
    ),
}


@pytest.mark.parametrize("rule", PLANTED)
def test_a_planted_rule_is_found_as_a_person_would_write_it(rule):
    rules = rulebase.predictors(with_outcome(people(6000), PLANTED[rule]), "sick=yes")
    assert rules["antecedent"].list.join("; ").to_list() == [rule]


def test_rules_complement_each_other_and_their_figures_are_right():
    planted = list(PLANTED)[1:4]
    table = with_outcome(people(6000), pl.any_horizontal(PLANTED[rule].fill_null(False) for rule in planted))
    rules = rulebase.predictors(table, "sick=yes")
    assert sorted(rules["antecedent"].list.join("; ")) == sorted(planted)
    cases, covered = set(table["sick"].eq("yes").arg_true()), set()
    for rule in rules.iter_rows(named=True):
        rows = set(table.select(PLANTED["; ".join(rule["antecedent"])]).to_series().arg_true())
        covered |= rows
        assert (rule["rows"], rule["cases"]) == (len(rows), len(rows & cases))
        assert (rule["recall"], rule["precision"]) == (len(rows & cases) / len(cases), len(rows & cases) / len(rows))
        assert rule["together_recall"] == len(covered & cases) / len(cases)
        assert rule["together_precision"] == len(covered & cases) / len(covered)


def test_every_condition_earns_its_place():
    table = with_outcome(people(3000), (col("age") + 3 * col("dose") > 90) | col("smokes"), inside=0.6)
    rules = rulebase.predictors(table, "sick=yes", holdout=0, overlapping=True, top=40)
    cases = set(table["sick"].eq("yes").arg_true())
    assert rules.height > 12
    for conditions, rows in zip(rules["antecedent"].to_list(), rows_of(rules, table), strict=True):
        shorter = [[each for each in conditions if each != gone] for gone in conditions]
        for wider in rows_of(pl.DataFrame({"antecedent": shorter}, {"antecedent": pl.List(pl.String)}), table):
            # The table has over 700 conditions.
            assert hypergeom.sf(len(rows & cases) - 1, len(wider), len(wider & cases), len(rows)) < 0.05 / 700


def test_a_shuffled_outcome_gives_nothing():
    table = people(500)
    runs = [with_outcome(table, pl.col("smokes"), 0.2, 0.2, seed) for seed in range(40)]
    assert sum(rulebase.predictors(each, "sick").height > 0 for each in runs) <= 2


def test_the_search_does_not_see_the_held_out_rows():
    table = with_outcome(people(2000), col("age") >= 65, 0.7)
    searched = Units(np.arange(2000)).split(table["sick"].eq("yes").cast(int).to_numpy(), 0.25)[0].tolist()
    rules = rulebase.predictors(table, "sick=yes")
    held = table.with_row_index().filter(~col("index").is_in(searched))
    assert held.height == pytest.approx(500, abs=1)
    (rows,) = rows_of(rules, held)
    assert rules["test_rows", "test_cases"].row(0) == (len(rows), held["sick"][list(rows)].eq("yes").sum())
    scrambled = table.with_columns(pl.when(pl.row_index().is_in(searched)).then("age").otherwise(col("age").reverse()))
    after = rulebase.predictors(scrambled, "sick=yes")
    assert after["antecedent", "p_chance"].equals(rules["antecedent", "p_chance"])
    assert after["test_precision"][0] < 0.4 < rules["test_precision"][0]


def test_targets():
    table = with_outcome(people(2000), col("age") >= 65, 1, 0)
    rules = rulebase.predictors(table, "Sick")
    assert rules["antecedent", "consequent"].rows() == [(["age ≥ 65"], ["sick=yes"]), (["age < 65"], ["sick=no"])]
    assert rulebase.predictors(table, "age > 64")["antecedent"].to_list() == [["sick=yes"]]
    assert rulebase.predictors(table, "sick=yes", ignore="age").is_empty()
    assert rulebase.predictors(table, "sick=yes", columns=["ward", "dose"]).is_empty()
    gaps = table.with_columns(level=pl.when(col("age") < 80).then("dose"))
    assert rulebase.predictors(gaps, "level is missing", columns="age")["antecedent"].to_list() == [["age ≥ 80"]]
    for target, message in {"sik=yes": "'sick'", "sick=yse": "'yes'", "ward>a": "compared"}.items():
        with pytest.raises(rulebase.InputError, match=message):
            rulebase.predictors(table, target)


def test_identifiers_are_left_out_and_named(caplog):
    table = with_outcome(people(400), col("smokes"), 0.3, 0.3).sort("sick").with_row_index("number")
    table = table.with_columns(name="p" + col("number").cast(pl.String))
    assert rulebase.predictors(table, "sick=yes").is_empty()
    assert "'number', 'name'" in caplog.text
    assert rulebase.predictors(table, "sick=yes", columns="number").height


def test_weights_count_as_repeated_rows():
    table = pl.DataFrame({"sex": ["f", "f", "m", "m"], "lived": ["yes", "no"] * 2, "n": [300, 100, 200, 800]})
    rules = rulebase.predictors(table, "lived=yes", weight="n")
    assert rules["antecedent", "rows", "cases"].rows() == [(["sex=f"], 400, 300)]
    for weight, message in {-1: "has -1", 0.5: "has 0.5", None: "an empty cell", 10**7: "may add up to"}.items():
        with pytest.raises(rulebase.InputError, match=message):
            rulebase.predictors(table.with_columns(n=pl.lit(weight, pl.Float64)), "lived=yes", weight="n")


def baskets(seed):
    """Of very unequal size, so that every item seems to go with every other."""
    random = np.random.default_rng(seed)
    return [list(map(int, random.choice(40, size, replace=False))) for size in random.choice([2, 3, 20], 3000)]


def test_an_item_among_baskets():
    assert sum(rulebase.predictors(baskets(seed), 7).height > 0 for seed in range(10)) == 0
    rows = [[*row, 99] if {1, 2} <= set(row) or number % 20 == 0 else row for number, row in enumerate(baskets(0))]
    rules = rulebase.predictors(rows, 99)
    assert rules["antecedent", "consequent", "precision"].rows() == [([1, 2], [99], 1.0)]
    assert rows_of(rules, rows) == [{number for number, row in enumerate(rows) if {1, 2} <= set(row)}]


@given(st.lists(st.floats(), max_size=80))
def test_each_cut_parts_the_values_differently(values):
    finite = np.array([each for each in values if np.isfinite(each)])
    below = [int((finite < cut).sum()) for cut in cuts_of(np.array(values, float)).places]
    assert all(map(operator.lt, [0, *below], [*below, max(len(finite), 1)]))


def test_cuts_are_round():
    assert cuts_of(np.array([-0.37, 0.21, 6.42, 6.58, 6.61, 1873.0])).places.tolist() == [0, 5, 6.5, 6.6, 1000]
    times = np.array(["2023-11-20T08", "2024-02-03T09", "2024-02-03T17"], "datetime64[us]")
    assert cuts_of(times).places.tolist() == [datetime(2024, 1, 1), datetime(2024, 2, 3, 17)]


CELLS = [
    st.floats(),
    st.integers(-2, 2),
    st.booleans(),
    st.sampled_from(["a", " a", "=a", "1", "a=b", " is missing"]),
    st.dates(),
]


@given(st.sampled_from(CELLS).flatmap(lambda cells: st.lists(st.none() | cells, min_size=1, max_size=12)))
def test_a_written_condition_means_the_rows_that_were_counted(cells):
    table = pl.DataFrame({"x=y": cells * 3, "x": ["y", "z", None] * len(cells)})
    catalogue = Catalogue(table)
    matches = rows_matching([[str(each)] for each in catalogue.conditions], table)
    for number, count in enumerate(catalogue.counts(np.ones(table.height, bool))):
        assert positions(matches[number]).tolist() == np.flatnonzero(catalogue.meeting(number)).tolist()
        assert count == catalogue.meeting(number).sum()


def test_a_table_that_looks_like_order_lines_is_a_table_if_the_target_names_a_column():
    shops = sorted("abcdefghijklmnop" * 40)
    products = np.where(np.array(shops) == "a", "x", np.random.default_rng(0).choice(list("qrstuvwyz"), len(shops)))
    table = pl.DataFrame({"shop": shops, "product": products})
    rules = rulebase.predictors(table, "product=x")
    assert rules["antecedent"].to_list() == [["shop=a"]]
    assert rows_of(rules, table) == [set(range(40))]


def test_a_column_of_lists_is_left_out_unless_it_is_asked_for(caplog):
    table = pl.DataFrame({"tags": [["a"], ["b"]] * 20, "ward": ["a", "b"] * 20, "sick": ["yes", "no"] * 20})
    assert rulebase.predictors(table, "sick=yes")["antecedent"].to_list() == [["ward=a"]]
    assert "Left out 'tags'" in caplog.text
    with pytest.raises(rulebase.InputError, match="'tags' is of type List"):
        rulebase.predictors(table, "sick", columns="tags")


@pytest.mark.parametrize(
    ("values", "condition"),
    [
        ([timedelta(hours=3 * n) for n in range(24)], "x ≥ 36 hours"),
        ([timedelta(n - 13) for n in range(24)], "x ≥ -1 days"),
        ([time(n) for n in range(24)], "x ≥ 12 hours"),
        ([f"{2020 + n // 12}-{n % 12 + 1:02}-15" for n in range(24)], "x ≥ 2021-01-01"),
    ],
)
def test_durations_times_of_day_and_dates_in_text_get_cuts(values, condition):
    table = pl.DataFrame({"x": values * 20, "late": [n >= 12 for n in range(24)] * 20})
    rules = rulebase.predictors(table, "late=true")
    assert rules["antecedent"].to_list() == [[condition]]
    assert rows_of(rules, table) == [set(table["late"].arg_true())]


def test_times_in_text_are_no_identifiers():
    table = pl.DataFrame({"at": [str(datetime(2020, 12, 22) + timedelta(hours=n)) for n in range(480)]})
    rules = rulebase.predictors(table.with_columns(late=col("at") >= "2021"), "late=true")
    assert rules["antecedent"].to_list() == [["at ≥ 2021-01-01"]]


def test_a_measurement_as_the_target_means_its_two_ends():
    table = pl.DataFrame({"price": np.arange(400) + 0.5, "size": np.repeat(list("smlx"), 100)})
    rules = rulebase.predictors(table, "price")
    assert rules["antecedent", "consequent"].rows() == [(["size=x"], ["price ≥ 300"]), (["size=s"], ["price < 100"])]
    denied = rulebase.predictors(table, "size != s")
    assert denied["antecedent", "consequent"].rows() == [(["price ≥ 100"], ["size is not s"])]


def test_too_many_outcomes_are_spoken_of(caplog):
    table = pl.DataFrame({"code": [f"c{n}" for n in range(120)] * 20}).with_columns(kind=col("code").str.tail(1))
    assert rulebase.predictors(table.with_columns(twin="kind"), "kind", top=4).height == 4
    assert "10 outcomes have rules" in caplog.text
    with pytest.raises(rulebase.InputError, match="120 different values"):
        rulebase.predictors(table, "code")


@pytest.mark.parametrize("seed", range(10))
def test_one_planted_rule_among_many_noise_columns_is_listed_once_and_bare(seed):
    random = np.random.default_rng(seed)
    columns = {f"n{i}": random.normal(size=2000).round(2) for i in range(40)}
    columns |= {f"c{i}": random.choice(list("abcd"), 2000) for i in range(40)}
    table = with_outcome(pl.DataFrame(columns), (col("n0") > 0.5) & (col("c0") == "a"), 0.7, 0.05, seed + 100)
    [[cut, value]] = rulebase.predictors(table, "sick=yes")["antecedent"].to_list()
    assert value == "c0=a"
    assert float(cut.removeprefix("n0 ≥ ")) == pytest.approx(0.5, abs=0.2)


def test_a_stray_text_meets_no_cut_and_a_column_of_words_is_refused(caplog):
    rules = pl.DataFrame({"antecedent": [["seen ≥ 2022-01-01"], ["seen < 2022-01-01"], ["seen is missing"]]})
    assert rows_of(rules, pl.DataFrame({"seen": ["2023-05-01", "soon", "2020-05-01 10:00"]})) == [{0}, {2}, {1}]
    assert "'soon' in column 'seen'" in caplog.text
    ages = pl.DataFrame({"age": ["oops", *map(str, range(1, 40))], "ward": ["a", "b"] * 20})
    assert rows_of(pl.DataFrame({"antecedent": [["age < 3"]]}), ages) == [{1, 2}]
    with pytest.raises(rulebase.InputError, match="cannot be compared"):
        rulebase.matches(rules, pl.DataFrame({"seen": ["01/05/2023", "01/05/2020"]}), layout="categorical")


TYPED = {
    "age >= 65": col("age") >= 65,
    "Age>=65": col("age") >= 65,
    "age≥65": col("age") >= 65,
    "age > 65": col("age") > 65,
    "age <= 30": col("age") <= 30,
    "age<30": col("age") < 30,
    "ward = a": col("ward") == "a",
    "ward==a": col("ward") == "a",
    "ward != a": col("ward") != "a",
    "level is missing": col("level").is_null(),
}


def test_conditions_can_be_typed():
    table, rules = people(200), pl.DataFrame({"antecedent": [[text] for text in TYPED]})
    assert rows_of(rules, table) == [set(table.select(each).to_series().arg_true()) for each in TYPED.values()]


def noise(random, n_columns, values):
    columns = {f"c{number}": random.choice(values, 500) for number in range(n_columns)}
    return pl.DataFrame(columns | {"sick": random.choice(["yes", "no"], 500)})


@pytest.mark.parametrize(
    ("n_columns", "values", "copies"),
    [
        (4, np.arange(100), [10]),
        (4, list("abc"), [10]),
        (6, list("abcd"), range(1, 20)),
        (6, list("abcd"), [1] * 9 + [30]),
    ],
)
def test_copies_of_noise_give_nothing(n_columns, values, copies):
    runs = []
    for random in map(np.random.default_rng, range(10)):
        table = noise(random, n_columns, values)[np.arange(500).repeat(random.choice(copies, 500))]
        runs.append(rulebase.predictors(table.with_row_index("id"), "sick=yes").height > 0)
    assert sum(runs) <= 1
    assert rulebase.predictors(table, "sick=yes", repeats="different").height


def test_copies_add_no_evidence_and_are_held_out_together():
    table = with_outcome(people(600), col("age") >= 65)
    once, copied = (rulebase.predictors(pl.concat([table] * n), "sick=yes", holdout=0) for n in (1, 10))
    assert once["antecedent"].to_list() == [["age ≥ 65"]]
    assert copied["antecedent", "p_chance"].equals(once["antecedent", "p_chance"])
    assert copied["rows"][0] == 10 * once["rows"][0]
    held = rulebase.predictors(pl.concat([table] * 101), "sick=yes")["test_rows", "test_cases"].row(0)
    assert [(n > 0, n % 101) for n in held] == [(True, 0)] * 2


@pytest.mark.parametrize(("inside", "outside"), [(0.5, 0.2), (1, 0)])
def test_rows_that_are_equal_by_nature_all_count(inside, outside):
    random = np.random.default_rng(0)
    table = pl.DataFrame({name: random.choice(list("abcd"), 3000) for name in ("deck", "port", "fare")})
    table = with_outcome(table, (col("deck") == "a") & (col("port") == "b"), inside, outside)
    for data, options in ((table, {}), (table.group_by(pl.all(), maintain_order=True).len(), {"weight": "len"})):
        rules = rulebase.predictors(data, "sick=yes", holdout=0, **options)
        assert rules["antecedent"].to_list() == [["deck=a", "port=b"]]
        assert rules.equals(rulebase.predictors(table, "sick=yes", holdout=0, repeats="different"))


def visits(seed, planted):
    """Customers who come unequally often, each with a ward and a chance of being sick that is theirs alone."""
    random, each = np.random.default_rng(seed), people(300, seed).with_row_index("customer_id")
    chances = random.beta(0.3, 0.7, 300) * 0.5 + 0.5 * planted * each["smokes"].to_numpy()
    rows = np.arange(300).repeat(random.geometric(0.1, 300))
    return each[rows].with_columns(dose=random.random(len(rows)), sick=random.random(len(rows)) < chances[rows])


def test_the_habits_of_customers_give_nothing_and_what_they_share_is_found():
    assert sum(rulebase.predictors(visits(seed, False), "sick=true").height > 0 for seed in range(6)) == 0
    assert rulebase.predictors(visits(0, False), "sick=true", customer=False, ignore="customer_id").height
    rules = rulebase.predictors(visits(0, True).rename({"customer_id": "who"}), "sick=true", customer="who")
    assert rules["antecedent"].to_list() == [["smokes=true"]]


def test_a_customer_stays_on_one_side_of_the_split():
    ids = pl.Series([*range(100), None] * 40)
    searched, is_held = customers_as_units(ids).split(np.zeros(len(ids), int), 0.25)
    assert sorted(searched) == np.flatnonzero(~is_held).tolist()
    assert set(ids.filter(is_held)) & set(ids.filter(~is_held)) == {None}
    assert ids.filter(is_held).n_unique() == pytest.approx(25, abs=6)


def test_copied_baskets_give_nothing_and_what_was_planted():
    for seed in range(5):
        rows = baskets(seed)[:500]
        assert rulebase.predictors([row for n, row in enumerate(rows) for _ in range(50 + n % 50)], 7).is_empty()
    assert rulebase.predictors(rows * 75, 7, repeats="different").height
    planted = [[*row, 99] if 1 in row else row for row in rows]
    assert rulebase.predictors(planted * 10, 99)["antecedent"].to_list() == [[1]]


def test_one_customers_habit_foretells_no_item_and_a_shared_one_does():
    rows = [[*row[2:], 50, 51] if number < 60 else row for number, row in enumerate(baskets(0))]
    lines = pl.DataFrame({"sku": rows}).with_row_index("id").explode("sku", empty_as_null=False)
    options = {"transaction": "id", "item": "sku", "customer": "card", "holdout": 0}
    assert rulebase.predictors(lines.with_columns(card=col("id") // 30), 51, **options).is_empty()
    shared = rulebase.predictors(lines.with_columns(card=col("id") % 100), 51, **options)
    assert shared["antecedent"].to_list() == [[50]]


def test_a_column_that_restates_the_outcome_is_named_and_left_out(caplog):
    table = with_outcome(people(2000), col("age") >= 65)
    table = table.with_columns(room=col("sick") + col("ward"), bill=col("age") + 100 * (col("sick") == "yes"))
    assert rulebase.predictors(table, "sick=yes")["antecedent"].to_list() == [["age ≥ 65"]]
    assert "'room', 'bill' each give the outcome away" in caplog.text
    assert rulebase.predictors(table, "sick=yes", columns=["age", "bill"])["precision"].to_list() == [1]


def test_rules_can_be_kept_short():
    table = with_outcome(people(3000), PLANTED["age ≥ 65; smokes=true"])
    rows = [[*row, 99] if {1, 2} <= set(row) else row for row in baskets(0)]
    for data, target in ((table, "sick=yes"), (rows, 99)):
        lists = [rulebase.predictors(data, target, max_antecedent=n)["antecedent"] for n in (1, 2)]
        assert [each.list.len().max() for each in lists] == [1, 2]


def test_codes_stand_beside_names_and_outlast_them():
    lines = pl.DataFrame({"sku": baskets(0)}).with_row_index("id")
    lines = pl.concat(
        [lines.explode("sku"), lines.filter(col("sku").list.contains(1)).with_columns(sku=pl.lit(99, pl.Int64))]
    )
    options = {"transaction": "id", "item": "sku", "name": "title"}
    rules = rulebase.predictors(lines.with_columns(title=pl.format("no. {}", "sku")), "no. 99", **options)
    assert rules["antecedent", "antecedent_codes", "consequent_codes"].rows() == [(["no. 1"], [1], [99])]
    assert (
        rulebase.matches(rules, lines.with_columns(title=pl.format("new {}", "sku")), **options).height
        == rules["rows"][0]
    )
