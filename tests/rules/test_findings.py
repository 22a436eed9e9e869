import signal
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.naive_findings import naive_findings
from support.samples import baskets, drawn, shuffled, table

import rulebase
from rulebase._core import progress
from rulebase._core.arrays import ragged
from rulebase._engine import Rows
from rulebase.api.model import snapshot_of
from rulebase.rules.findings.search import search_findings
from rulebase.rules.groups import UnminedRows
from rulebase.rules.query import Query
from rulebase.stats.null_model import NullModel


def found_in(rows, **filters):
    """The high threshold only spares the lattice's work. It is one that rulebase chose, so it hides nothing."""
    model = rulebase.mine(rows, max_size=2000)
    return model.findings(max_size=10**7, **filters)


def itemsets(frame):
    return [frozenset(left + right) for left, right in frame["antecedent", "consequent"].rows()]


def tangled(seed, as_table=False):
    """Nine items, of which some follow from one, two or three others."""
    rng = np.random.default_rng(seed)
    cells = rng.logistic(size=(900, 9)) < rng.normal(0, 0.7, 9) + rng.normal(0, 0.5, (900, 1))
    for length in (1, 2, 3, 3):
        right, *left = rng.permutation(9)[: length + 1]
        cells[:, right] = np.where(rng.random(900) < 0.9, cells[:, left].sum(axis=1) % 2, cells[:, right])
    if as_table:
        return [[2 * column + int(cell) for column, cell in enumerate(row[:6])] for row in cells]
    return [np.flatnonzero(row).tolist() for row in cells]


@pytest.mark.parametrize("seed", range(8))
def test_the_search_equals_testing_every_rule(seed):
    rows, alpha = tangled(seed, as_table=seed % 4 == 3), (0.05, 0.5, 0.001)[seed % 3]
    model, expected = rulebase.mine(rows), naive_findings(rows, alpha, is_table=seed % 4 == 3)
    whole = model.findings(alpha=alpha)
    got = {
        (tuple(left), right): rest
        for left, (right,), *rest in whole["antecedent", "consequent", "count", "expected", "p_chance"].rows()
    }
    assert expected
    assert got.keys() == expected.keys()
    for rule, (count, mean, p_chance) in expected.items():
        assert got[rule][:2] == [count, pytest.approx(mean, rel=1e-3)]
        assert np.log(got[rule][2] + 1e-300) == pytest.approx(np.log(p_chance + 1e-300), rel=0.01, abs=0.05)
    assert whole["p_chance"].is_sorted()
    for top in (1, 3, 10):
        assert model.findings(alpha=alpha, top=top).equals(whole.head(top))


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"consequent_has_any": [1, 2, 8]}, lambda left, right: right in (1, 2, 8)),
        ({"antecedent_has_any": [2, 3], "lacks": 0}, lambda left, right: {2, 3} & {*left} and 0 not in (*left, right)),
        ({"min_antecedent": 2, "antecedent_lacks": 5}, lambda left, right: len(left) > 1 and 5 not in left),
    ],
)
def test_filters_pick_the_side(filters, wanted):
    rows = tangled(1)
    frame = rulebase.mine(rows).findings(**filters)
    assert frame.height
    assert {(tuple(left), right) for left, (right,) in frame["antecedent", "consequent"].rows()} == naive_findings(
        rows, wanted=wanted
    ).keys()


NO_LINKS = {
    "skewed sizes": lambda seed: shuffled(baskets(seed, n=300, spread=2), seed),
    "common items": lambda seed: baskets(seed, n_items=12, skew=3, level=1),
    "rare items": lambda seed: baskets(seed, n=1000, n_items=1500, level=-6.5),
    "small baskets": lambda seed: baskets(seed, n=8000, n_items=6, spread=0.5, level=-1.5),
    "table": table,
    "table with gaps": lambda seed: table(seed, missing=0.02 * (1 + seed)),
}


@pytest.mark.parametrize("kind", NO_LINKS)
def test_data_without_links_seldom_gives_a_finding(kind):
    assert sum(found_in(NO_LINKS[kind](seed)).height > 0 for seed in range(20)) <= 1


def test_shuffling_removes_what_was_found_but_not_what_fisher_finds():
    rows = [row + [100, 101] * (number % 30 == 0) for number, row in enumerate(baskets(0, n_items=25))]
    assert itemsets(found_in(rows)) == [{100, 101}]
    model = rulebase.mine(shuffled(rows, 0), min_count=20)
    assert model.findings().is_empty()
    assert model.rules(at_most={"p_adjusted": 0.05}).height > 20


def test_planted_pairs_and_triples_are_found_and_nothing_else():
    rng, rows = np.random.default_rng(0), baskets(0, n=6000, skew=0.3, level=-2.5)
    for row in rows:
        for left, right in [({0}, 1), ({2}, 3), ({4, 5}, 6), ({7, 8}, 9)]:
            row += [right] * (left <= set(row) and rng.random() < 0.9)
    planted = [{0, 1}, {2, 3}, {4, 5, 6}, {7, 8, 9}]
    found = itemsets(found_in(rows))
    assert all(each in found for each in planted)
    assert all(any(each <= whole for whole in planted) for each in found)


def test_items_that_only_gain_more_from_size_are_no_findings():
    """Some of their pairs pass the first test, so it is the test against their real sizes that keeps them out."""
    n_passing, pairs = 0, ragged(combinations(range(200), 2))
    for rows in map(drawn, range(3)):
        assert rulebase.mine(rows, min_count=300).findings().is_empty()
        counter = Rows(ragged(rows), 200)
        counts, trials = counter.count(pairs), counter.item_counts[pairs.values].reshape(-1, 2).min(axis=1)
        p_values = stats.binom.sf(counts - 1, trials, NullModel.of(counter).expected(pairs) / trials)
        n_passing += np.count_nonzero((counts >= 300) & (p_values * pairs.n / 0.8 <= 0.05))
    assert n_passing > 5


def test_an_item_that_is_in_nearly_every_big_basket_is_linked_to_none():
    assert found_in(drawn(0, n=60_000, n_items=30), max_antecedent=1).is_empty()


def test_cells_that_are_filled_in_together_are_no_link():
    rng = np.random.default_rng(0)
    is_asked, answers = rng.random(3000) < 0.6, rng.integers(0, 3, (3, 3000))
    answers[2] = np.where(rng.random(3000) < 0.3, answers[1], answers[2])
    columns = {
        name: np.where(is_asked, np.array(list("xyz"))[each], "") for name, each in zip("abc", answers, strict=True)
    }
    frame = pl.DataFrame({"asked": np.where(is_asked, "yes", "no"), **columns}).select(pl.all().replace("", None))
    found = rulebase.mine(frame, layout="categorical").findings()
    assert set(itemsets(found)) == {frozenset({f"b={value}", f"c={value}"}) for value in "xyz"}


def test_the_search_equals_testing_every_weak_pair():
    rows = drawn(0, n=20_000, n_items=12)
    for row in rows[::9]:
        row += [11] * (10 in row and 11 not in row)
    found = itemsets(found_in(rows, max_antecedent=1))
    assert found
    assert set(found) == {frozenset([*left, right]) for left, right in naive_findings(rows, max_antecedent=1)}


@pytest.mark.parametrize("options", [{}, {"top": 3, "by": "lift"}, {"min_confidence": 0.8, "has": 2, "alpha": 0.01}])
def test_findings_may_be_named_in_place_of_a_basis(options):
    model = rulebase.mine(tangled(1))
    assert model.findings(**options).height
    assert model.findings(**options).equals(model.rules("findings", **options))
    with pytest.raises(rulebase.InputError, match="Unknown option 'basis'"):
        model.findings(basis="compact", **options)


def test_twins_that_make_baskets_of_a_size_of_their_own_are_found():
    assert itemsets(found_in(baskets(0, n=3000, spread=0, level=-4) + [[*range(100, 109)]] * 60, max_antecedent=1))


def test_tea_and_milk_beside_jam_are_one_finding():
    assert itemsets(found_in([["tea", "milk"]] * 50 + [["jam"]] * 50)) == [{"tea", "milk"}]


@pytest.mark.parametrize("rows", [[], [[]], [[1]], [[1, 2]] * 9, [[1], []] * 9, [list(range(3000)), [1], [2, 3]]])
def test_too_little_data_gives_no_finding(rows):
    assert found_in(rows).columns[-2:] == ["expected", "p_chance"]
    assert rulebase.mine(rows).highlights().is_empty()


def test_only_a_threshold_that_the_user_gave_hides_a_finding():
    rows = baskets(0) + [[100, 101]] * 8
    chosen = rulebase.mine(rows, max_size=500)
    assert chosen.min_count > 8
    assert itemsets(chosen.findings()) == [{100, 101}]
    assert [rulebase.mine(rows, min_count=count).findings().height for count in (8, 9)] == [1, 0]


def test_equal_models_give_equal_findings():
    rows = tangled(2)
    grown = rulebase.mine(rows[500:] + [[20, 21]] * 5)
    grown.add(rows[:500])
    grown.remove_data([[20, 21]] * 5)
    assert grown.findings().equals(rulebase.mine(rows).findings())


def test_weighted_rows_and_rows_on_disk_give_the_same_findings(tmp_path):
    rows = [row for row in tangled(2) if row]
    plain = rulebase.mine(rows).findings()
    counted = pl.DataFrame({"items": rows}).group_by("items", maintain_order=True).len("times")
    assert rulebase.mine(counted, weight="times").findings().equals(plain)
    on_disk = rulebase.mine(rows[:400], rows_in=tmp_path / "rows")
    on_disk.save(tmp_path / "model.rb")
    on_disk.add(rows[400:])
    on_disk.save(tmp_path / "model.rb")
    assert rulebase.load(tmp_path / "model.rb").findings().equals(plain)


@dataclass
class InParts:
    whole: Rows

    def __getattr__(self, name):
        return getattr(self.whole, name)

    def map(self, work):
        return (
            work(self.whole.between(start, min(start + 200, self.whole.n))) for start in range(0, self.whole.n, 200)
        )


def test_weights_and_parts_change_nothing():
    def listed(counter):
        subject = UnminedRows(counter, snapshot.vocabulary, snapshot.settings)
        rules = search_findings(subject, Query.findings()).rules
        return rules.antecedents().values.tolist(), rules.consequents().values.tolist(), rules["log_p_chance"].tolist()

    sparse = [[9 + item for item in row] for row in baskets(0, n=900, n_items=300, level=-6)]
    model = rulebase.mine([one + other for one, other in zip(tangled(0), sparse, strict=True)] * 2)
    snapshot = snapshot_of(model)
    rows = snapshot.counter.latest(snapshot.n)
    expected = listed(rows)
    assert len(expected[0]) > len(expected[1]) > 0
    assert listed(rows.distinct()) == expected
    assert listed(InParts(rows)) == expected


def wide(n_items):
    """Many common items, so that longer itemsets are very many. Item 1 follows from 0, and 4 from 2 and 3."""
    cells = np.random.default_rng(0).random((400, n_items)) < 0.5
    cells[:, 1], cells[:, 4] = cells[:, 0], cells[:, 2] ^ cells[:, 3] ^ True
    return rulebase.mine([np.flatnonzero(row).tolist() for row in cells], max_size=2000)


def test_the_size_guard_names_what_fits():
    model = wide(800)
    with pytest.raises(rulebase.TooLargeError, match="max_antecedent=1 would fit"):
        model.findings()
    assert itemsets(model.findings(max_antecedent=1)) == [{0, 1}]
    with pytest.raises(rulebase.TooLargeError, match="more findings than the limit"):
        rulebase.mine([[1, 2, 3, 4], [5], [6]] * 50).findings(max_size=2)


def herbs():
    rng = np.random.default_rng(0)
    rows = [[f"item {item}" for item in row] for row in baskets(0)]
    for row in rows[:100]:
        row += [f"herb {number}" for number in range(6) if rng.random() < 0.8]
    for row in rows[100:160]:
        row += ["tea", "lemon"]
    return rows


def test_a_family_is_one_highlight():
    model = rulebase.mine(herbs(), min_count=10)
    assert model.findings(max_antecedent=1).height == 16
    assert sorted(model.highlights()["family"].to_list()) == [[], [f"herb {number}" for number in range(6)]]


def test_findings_across_and_between_groups():
    rows = herbs()
    groups = {item: f"aisle {int(item[5:]) % 12}" if "item" in item else "herbs" for row in rows for item in row}
    model = rulebase.mine(rows, min_count=10, group=groups | {"tea": "drinks", "lemon": "fruit"})
    assert itemsets(model.findings(across_groups=True)) == [{"tea", "lemon"}]
    assert itemsets(model.findings(between_groups=True)) == [{"drinks", "fruit"}]
    assert model.findings(consequent_has_group="fruit")["consequent"].to_list() == [["lemon"]]
    assert itemsets(model.highlights(lacks_group="herbs")) == [{"tea", "lemon"}]
    with pytest.raises(rulebase.InputError, match="Did you mean 'herbs'"):
        model.rules(has_group="herb")
    with pytest.raises(rulebase.InputError, match="no groups"):
        rulebase.mine(rows, min_count=50).findings(across_groups=True)


def test_a_grouping_alone_gives_no_finding_between_groups():
    groups = {item: f"aisle {min(item, 8)}" for item in range(40)} | dict.fromkeys(range(20, 30), "bakery")
    models = (rulebase.mine(baskets(seed, n=20_000, n_items=40), min_count=100, group=groups) for seed in range(4))
    assert [model.findings(between_groups=True).height for model in models] == [0] * 4


def test_highlights_that_stop_short_say_so(caplog):
    model = wide(380)
    assert itemsets(model.highlights()) == [{0, 1}]
    assert "more than 1 item on the left" in caplog.text
    assert "Ask for them with max_antecedent=2" in caplog.text
    assert itemsets(model.highlights(max_antecedent=2)) == [{0, 1}, {2, 3, 4}]


def test_where_a_search_stops_depends_on_the_data_alone(tmp_path):
    rows = [row for row in tangled(1) if row]
    grown = rulebase.mine([[20, 21]] * 5 + rows[:300:-1], min_count=2, rows_in=tmp_path / "rows")
    grown.add(rows[:301])
    grown.remove_data([[20, 21]] * 5)
    counted = pl.DataFrame({"items": rows}).group_by("items").len("times")
    models = [rulebase.mine(rows), grown, rulebase.mine(counted, weight="times")]

    def outcome(model, steps):
        rules, searched_to = search_findings(snapshot_of(model), Query.findings(top=300), steps)
        return searched_to, rules.itemsets().values.tolist()

    stops = set()
    for steps in np.geomspace(3000, 30_000, 12):
        first, *others = (outcome(model, steps) for model in models)
        assert others == [first, first]
        stops.add(first[0])
    assert stops == {1, 2, None}


@contextmanager
def listening(listener):
    progress.listeners.append(listener)
    try:
        yield
    finally:
        progress.listeners.remove(listener)


def test_progress_rises_and_ctrl_c_ends_the_search_at_any_step():
    search, shares = partial(wide(300).findings, max_antecedent=2), []
    with listening(lambda activity, share: "findings" in activity and shares.append(share)):
        whole = search()
    assert len(set(shares)) > 5
    assert shares == sorted(shares)
    assert shares[-1] <= 1

    def press_ctrl_c_at(step, activity, share):
        heard.append(share)
        if share == step:
            signal.raise_signal(signal.SIGINT)

    for step in shares[::3]:
        heard = []
        with listening(partial(press_ctrl_c_at, step)), pytest.raises(KeyboardInterrupt):
            search()
        assert heard[-1] == step
    assert search().equals(whole)


def test_the_mirror_image_of_an_entry_gives_way():
    rng = np.random.default_rng(0)
    one, other = rng.integers(0, 2, (2, 1000))
    columns = {"a": one, "b": one ^ (rng.random(1000) < 0.02), "d": other, "e": other ^ (rng.random(1000) < 0.2)}
    model = rulebase.mine(pl.DataFrame(columns), layout="categorical")
    assert [min(items)[0] for items in itemsets(model.highlights(2))] == ["a", "d"]


def test_any_value_of_a_column():
    frame = pl.DataFrame({"soil": ["wet", "dry"] * 60, "crop": ["rice", "rye"] * 60, "day": ["a", "b", "c"] * 40})
    model = rulebase.mine(frame)
    for column, values in [("soil", ["soil=dry", "soil=wet"]), ("crop", ["crop=rice", "crop=rye"])]:
        assert sorted(model.findings(consequent_has_column=column)["consequent"].list.first()) == values
    assert model.findings(lacks_column="crop").is_empty()
