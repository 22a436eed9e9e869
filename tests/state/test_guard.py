import logging
import random
import re
from itertools import pairwise

import pytest
from support.checks import assert_same_model
from support.routes import always, routed

import rulebase
from rulebase.state.policy import Route

# Each row lacks one item: 2^40 concepts. Each row lacks one group of items: few concepts, 8^10 generators.
MANY_CONCEPTS = [[item for item in range(40) if item != lacking] for lacking in range(40)]
MANY_GENERATORS = [[item for item in range(80) if item // 8 != lacking] for lacking in range(11)]


def shoppers(n, seed=0):
    rng = random.Random(seed)
    return [[int(60 * rng.random() ** 2) for _ in range(rng.randrange(9))] for _ in range(n)]


def size_of(model):
    return model.n_concepts + model.n_generators


def advised(error, option):
    return int(re.search(rf"(?:--{option.replace('_', '-')} |{option}=)(\d+)", str(error.value))[1])


@pytest.mark.parametrize("rows", [MANY_CONCEPTS, MANY_GENERATORS])
def test_an_explosion_is_refused_with_a_count_that_fits(rows):
    with pytest.raises(rulebase.TooLargeError, match="max_size=") as error:
        rulebase.mine(rows, min_count=1, max_size=50_000)
    assert rulebase.mine(rows, min_count=advised(error, "min_count"), max_size=50_000).n_concepts > 1


def test_the_limit_is_exact():
    model = rulebase.mine(shoppers(300), min_count=1)
    size = size_of(model)
    assert_same_model(rulebase.mine(shoppers(300), min_count=1, max_size=size), model)
    with pytest.raises(rulebase.TooLargeError):
        rulebase.mine(shoppers(300), min_count=1, max_size=size - 1)


def test_long_transactions_are_named_as_the_cause():
    rng = random.Random(1)
    rows = shoppers(1000) + [rng.sample(range(100), 85) for _ in range(25)]
    with pytest.raises(rulebase.TooLargeError, match="25 very long transactions") as error:
        rulebase.mine(rows, min_count=2, max_size=50_000)
    assert (
        rulebase.mine(rows, min_count=2, max_size=50_000, max_items=advised(error, "max_items")).n_transactions == 1000
    )


def test_long_transactions_are_not_blamed_for_the_explosion_of_others():
    rows = [*MANY_CONCEPTS, range(100, 400)]
    with pytest.raises(rulebase.TooLargeError, match="would fit") as error:
        rulebase.mine(rows, min_count=1, max_size=50_000)
    assert "max_items" not in str(error.value)


@pytest.mark.parametrize("rows", [MANY_CONCEPTS, MANY_GENERATORS])
@pytest.mark.parametrize("step", [1, 3])
@pytest.mark.parametrize("route", Route)
def test_a_refused_add_changes_nothing(rows, step, route):
    model = routed(rulebase.mine([[0]], min_count=1, max_size=30_000), always(route))
    with pytest.raises(rulebase.TooLargeError):
        for start in range(0, len(rows), step):
            model.add(rows[start : start + step])
    assert_same_model(model, rulebase.mine([[0], *rows[:start]], min_count=1))
    model.max_size = 10**7
    model.add(rows[start : start + 1])
    assert model.n_transactions == start + 2


def test_a_merge_is_guarded():
    parts = [rulebase.mine(MANY_CONCEPTS[i::4], min_count=1, max_size=20_000) for i in range(4)]
    with pytest.raises(rulebase.TooLargeError, match="min_count="):
        rulebase.merge(*parts, method="lattices")


@pytest.mark.parametrize("basis", ["compact", "min-max", "all"])
def test_a_listing_is_guarded(basis):
    model = rulebase.mine(shoppers(300), min_count=1)
    with pytest.raises(rulebase.TooLargeError, match=r"1,000 rules.*min_count=.*top="):
        model.rules(basis, max_size=1000)
    model.set_threshold(min_count=10)
    assert 0 < model.rules(basis, max_size=1000).height <= 1000


def test_lengths_tame_all_rules_of_one_long_row():
    model = rulebase.mine([range(60)], min_count=1, max_size=100_000)
    with pytest.raises(rulebase.TooLargeError):
        model.rules("all")
    assert model.rules("all", max_antecedent=1, max_consequent=1).height == 60 * 59


def test_the_bottoms_generators_wait_until_asked_for():
    model = rulebase.mine([[item] for item in range(500)], min_count=0, max_size=5000)
    assert (model.n_concepts, model.covers().height, model.concepts(generators=False).height) == (502, 1000, 502)
    with pytest.raises(rulebase.TooLargeError, match="min_count=1"):
        model.concepts()


@pytest.mark.parametrize(("n", "limit"), [(10, 1000), (1000, 1000), (20_000, 1000), (80_000, None)])
def test_the_automatic_count_is_the_lowest_that_suits(n, limit, caplog):
    def suits(model):
        return model.n_concepts <= 100_000 and size_of(model) <= (limit or 400_000)

    rows = shoppers(n)
    with caplog.at_level(logging.INFO, "rulebase"):
        model = rulebase.mine(rows, **({"max_size": limit} if limit else {}))
    assert f"min count {model.min_count}" in caplog.text
    assert suits(model)
    assert_same_model(model, rulebase.mine(rows, min_count=model.min_count))
    assert model.min_count == 1 if n == 10 else not suits(rulebase.mine(rows, min_count=model.min_count - 1))


def test_only_an_automatic_count_is_raised(caplog):
    automatic, fixed = rulebase.mine([], max_size=1000), rulebase.mine([], min_count=1)
    with caplog.at_level(logging.DEBUG, "rulebase"):
        for row in shoppers(1500):
            automatic.add([row])
            fixed.add([row])
            assert size_of(automatic) <= 1000
    assert f"raised it to {automatic.min_count}" in caplog.text
    assert {record.levelno for record in caplog.records if "raised it" in record.message} == {logging.DEBUG}
    assert fixed.min_count == 1
    assert_same_model(automatic, rulebase.mine(shoppers(1500), min_count=automatic.min_count))


@pytest.mark.parametrize("route", Route)
@pytest.mark.parametrize("step", [1, 14])
def test_an_automatic_count_comes_down_after_a_burst(route, step, caplog):
    caplog.set_level(logging.DEBUG, "rulebase")
    model = routed(rulebase.mine(shoppers(60), max_size=1500), always(route))
    model.add([[100 + item for item in range(14) if item != lacking] for lacking in range(14)])
    assert model.min_count > 10
    for first in range(60, 74, step):
        model.remove(range(first, first + step))
    assert "lowered it to 1" in caplog.text
    assert_same_model(model, rulebase.mine(shoppers(60), min_count=1))


def test_an_automatic_count_does_not_flap():
    rows = shoppers(2500)
    model, counts = rulebase.mine(rows[:1000], window=1000, max_size=1000), []
    for row in rows[1000:]:
        model.add([row])
        counts.append(model.min_count)
    assert sum(earlier != later for earlier, later in pairwise(counts)) <= 2
    assert_same_model(model, rulebase.mine(rows[-1000:], min_count=model.min_count))
