import random
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.checks import PAPER, a_confidence, assert_matches, assert_same_model, concepts_of, some_rows, words

import rulebase
from rulebase._core import progress
from rulebase._core.threads import single_thread


@pytest.mark.parametrize(
    ("n_rows", "min_count", "figures"),
    [
        (8, 1, (12, 23, 17, 18, 10, 17, 24)),
        (9, 1, (17, 24, 25, 18, 10, 25, 33)),
        (9, 3, (9, 11, 11, 5, 5, 11, 11)),
    ],
)
def test_the_incremental_papers_example(n_rows, min_count, figures):
    model = rulebase.mine(PAPER[:n_rows], min_count=min_count)
    bases = [model.rules(basis).height for basis in ("generic", "duquenne-guigues", "luxenburger", "informative")]
    assert (model.n_concepts, model.n_generators, model.covers().height, *bases) == figures


@given(some_rows, st.integers(0, 4), a_confidence, st.booleans())
def test_equals_the_definitions(rows, min_count, min_confidence, with_universal_item):
    rows = [[*row, "z"] for row in rows] if with_universal_item else rows
    assert_matches(rulebase.mine(rows, min_count=min_count), rows, min_count, min_confidence=min_confidence)


@pytest.mark.parametrize("n", [63, 64, 65, 128, 129])
@pytest.mark.parametrize("min_count", [1, 3])
def test_word_boundaries_in_rows(n, min_count):
    rng = random.Random(n)
    rows = [["z", *rng.sample("abcdef", rng.randrange(6))] for _ in range(n)] + [["a"], []]
    assert_matches(rulebase.mine(rows, min_count=min_count), rows, min_count)


@pytest.mark.parametrize("n", [63, 64, 65, 130])
@pytest.mark.parametrize("min_count", [1, 2])
def test_word_boundaries_in_items(n, min_count):
    """Items that always come together stand for one, so the lattice is that of a small context."""
    rng = random.Random(n)
    group_of = {item: rng.choice("abcde") for item in range(n)} | dict(enumerate("abcde"))
    small = [list("abcde"), list("abc"), list("ade"), list("be"), list("abcde"), list("cd"), list("bce")]
    rows = [[item for item in range(n) if group_of[item] in row] for row in small]
    model, reference = rulebase.mine(rows, min_count=min_count), rulebase.mine(small, min_count=min_count)
    sizes = {group: list(group_of.values()).count(group) for group in "abcde"}
    expected = {
        frozenset(item for item in range(n) if group_of[item] in intent): (
            count,
            sum(np.prod([sizes[group] for group in each], dtype=int) for each in generators),
        )
        for intent, (count, generators) in concepts_of(reference).items()
    }
    assert {intent: (count, len(each)) for intent, (count, each) in concepts_of(model).items()} == expected
    assert model.covers().height == reference.covers().height

    stream = rulebase.mine([[0]], min_count=min_count)
    for row in rows:
        stream.add([row])
    stream.remove([0])
    assert_same_model(stream, model)


def test_rare_items_in_a_common_roots_closures():
    """Items in under 1/64 of a root's rows have no bit column, and are checked in the rows."""
    rng = random.Random(0)
    rows = [["a", "b"]] * 300 + [["c"], ["d"], ["c", "d"]] * 400 + [["a", "c", "d", "x"]] * 2 + [["a", "c"], ["a", "d"]]
    rng.shuffle(rows)
    assert_matches(rulebase.mine(rows, min_count=1), rows, 1)


def test_threads_do_not_change_the_result(monkeypatch):
    rng = random.Random(1)
    rows = [rng.sample(range(40), rng.randrange(14)) for _ in range(1500)]
    monkeypatch.setenv("RULEBASE_THREADS", "1")
    alone = rulebase.mine(rows, min_count=2)
    alone.covers()
    monkeypatch.setenv("RULEBASE_THREADS", "5")
    assert alone.n_concepts > 40_000
    assert_same_model(rulebase.mine(rows[::-1], min_count=2), alone)


@pytest.mark.parametrize("share", [0.07, "7%", "0.07", Fraction(7, 100), np.float64(0.07), np.float32(0.07)])
def test_7_of_100_passes_at_7_percent(share):
    model = rulebase.mine([["a", "b"]] * 7 + [["a"]] * 93, min_support=share)
    assert model.min_count == 7
    assert model.rules("informative", share)["count"].to_list() == [7]


@pytest.mark.parametrize(
    ("confidence", "passes"), [(5 / 6, True), (0.8333333333333, True), ("0.83333333333333334", False)]
)
def test_confidence_is_exact(confidence, passes):
    assert rulebase.mine([["a", "b"]] * 5 + [["a"]], min_count=1).rules("informative", confidence).height == passes


def test_blanks_are_no_items_and_repeats_count_once():
    model = rulebase.mine([["a", None, "a", float("nan"), ""], [], ["a", "b"]], min_count=1)
    assert {"".join(items): count for items, count in model.concepts()["items", "count"].rows()} == {
        "": 3,
        "a": 2,
        "ab": 1,
    }


def test_labels_come_back_as_given():
    assert rulebase.mine([[10, 2], [2]], min_count=1).concepts()["items"].to_list() == [[2], [2, 10]]
    concepts = rulebase.mine([["10", "2", "007"], ["2"]], min_count=1).concepts()
    assert concepts["items"].to_list() == [["2"], ["2", "10", "007"]]
    assert concepts.schema["generators"] == pl.List(pl.List(pl.String))


def test_count_0_adds_the_bottom():
    model = rulebase.mine([["a"], ["b"]], min_count=0)
    assert words(concepts_of(model)) == {"", "a", "b", "ab"}
    assert model.rules("generic").is_empty()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (PAPER, {"min_support": 5}, "5%.*min_count"),
        (PAPER, {"min_support": 0.1, "min_count": 2}, "not both"),
        (PAPER, {"min_support": "often"}, "share such as"),
        (PAPER, {"min_support": float("nan")}, "share such as"),
        (PAPER, {"min_support": "1e-999999999"}, "share such as"),
        (PAPER, {"min_count": 0.5}, "whole number"),
        (PAPER, {"window": 0}, "window"),
        (PAPER, {"window": "3 moons"}, "90d"),
        (PAPER, {"ids": [1, 2]}, "2 ids for 9"),
        (["bread", "milk"], {}, "collection of items"),
        ([["a", 1]], {}, "all text or all integers"),
        ([["a", 2.5]], {}, "text or a whole number"),
        ({"monday": ["a"]}, {}, "dict"),
        ("no-such-file.csv", {}, "no-such-file.csv"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(rulebase.InputError, match=message):
        rulebase.mine(data, **options)


def test_a_very_long_row_is_read_once():
    """Each of its items is a generator of the row. Reading it for each would pause the search about a hundred times."""
    shares = []
    progress.listeners.append(lambda activity, share: activity == "Mining" and shares.append(share))
    try:
        with single_thread():
            model = rulebase.mine([range(60_000), [1, 2], [2, 3]], min_count=1)
    finally:
        progress.listeners.pop()
    assert (model.n_concepts, model.n_generators, model.covers().height) == (4, 60_001, 4)
    # A batch of roots reports the same share again each time that it is resumed, which growing its arrays also needs.
    assert shares
    assert len(shares) - len(set(shares)) < 10
