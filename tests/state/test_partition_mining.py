import random
from dataclasses import dataclass, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.checks import a_row
from support.naive import Naive

import rulebase
from rulebase.state.history import MemoryPart, PartStore
from rulebase.state.partition_mining import mine_groups, mine_parts
from rulebase.state.storage.parts import in_even_runs

LIMIT = 10**6


@dataclass(frozen=True)
class Crew(PartStore):
    """Asks for a group for each worker, as a cluster does."""

    n_workers: int = 1


def in_parts(model, n_parts, n_workers=1):
    history = model._snapshot.history
    return replace(history, parts=tuple(map(MemoryPart, in_even_runs(history.whole, n_parts))), store=Crew(n_workers))


def concepts_in(lattice, labels):
    def named(codes):
        return frozenset(labels[code] for code in codes)

    generators = [set() for _ in range(lattice.n)]
    for number, concept in enumerate(lattice.concept_of):
        generators[concept].add(named(lattice.generators.at(number)))
    return {named(lattice.intents.at(each)): (lattice.counts[each], generators[each]) for each in range(lattice.n)}


@settings(max_examples=40)
@given(st.lists(a_row, min_size=1, max_size=30), st.integers(1, 9), st.integers(1, 8), st.sampled_from([0, 20, LIMIT]))
def test_mining_in_groups(rows, min_count, n_groups, most_waiting):
    history = in_parts(rulebase.mine(rows, min_count=1), 12)
    lattice = mine_groups(history, n_groups, min_count, LIMIT, most_waiting)
    assert concepts_in(lattice, history.labels.to_list()) == Naive(rows, min_count).concepts


@pytest.mark.parametrize("n_workers", [1, 2, 5])
def test_drifting_rows_give_the_arrays_of_a_plain_mine(n_workers):
    """The first and the last items are too rare, so that the others are mined in codes of their own."""
    rng = random.Random(1)
    rows = [[item + row // 500 for item in rng.sample(range(14), rng.randrange(9))] for row in range(8000)]
    model = rulebase.mine(rows, min_count=200)
    found, plain = mine_parts(in_parts(model, 10, n_workers), 200, LIMIT), model._snapshot.lattice()
    assert found.counts.tolist() == plain.counts.tolist()
    labels = model._snapshot.labels.to_list()
    assert list(concepts_in(found, labels).items()) == list(concepts_in(plain, labels).items())


def test_groups_are_made_larger_if_one_explodes_by_itself():
    wild = [[item for item in range(30) if item != lacking] for lacking in range(30)] * 5
    model = rulebase.mine(wild + [[100 + number % 5] for number in range(3000)], min_count=151)
    assert mine_parts(in_parts(model, 2, n_workers=2), 151, 10_000).n == model.n_concepts == 6
