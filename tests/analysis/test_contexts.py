"""Extents, stability, reduction and exploration, against brute force."""

import io
from fractions import Fraction
from itertools import chain, combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cli import EXAMPLES, command, mined, refusal, rows

import rulebase

contexts = st.lists(st.frozensets(st.sampled_from("abcde")), min_size=1, max_size=7)


def subsets(values):
    return chain.from_iterable(combinations(values, size) for size in range(len(values) + 1))


def common(objects, attributes):
    return frozenset(attributes).intersection(*objects)


@given(contexts, st.integers(0, 3), st.none() | st.integers(1, 9))
def test_extents_and_stability(objects, min_count, top):
    model, attributes = rulebase.mine(objects, min_count=min_count), frozenset().union(*objects)
    concepts = model.concepts(extents=True, stability=True, top=top)
    assert concepts.drop("extent", "stability").equals(model.concepts().head(top or model.n_concepts))
    for items, extent, stability in concepts.select("items", "extent", "stability").rows():
        assert extent == [number for number, each in enumerate(objects) if each >= set(items)]
        same = sum(common([objects[i] for i in some], attributes) == set(items) for some in subsets(extent))
        assert stability == Fraction(same, 2 ** len(extent))


def test_stability_under_a_high_threshold_is_that_of_the_whole_lattice():
    rng = np.random.default_rng(0)
    objects = [np.flatnonzero(row).tolist() for row in rng.random((600, 10)) < [0.995] * 4 + [0.7] * 6]
    upper, whole = (rulebase.mine(objects, min_count=count).concepts(stability=True) for count in (300, 1))
    assert upper["stability"].min() < 0.9
    assert upper["stability"].to_list() == pytest.approx(whole["stability"][: upper.height].to_list(), abs=1e-14)


def irreducible(sets, everything):
    return {each for each in sets if common([other for other in sets if other > each], everything) != each}


@given(contexts)
def test_clarify_and_reduce(objects):
    model, attributes = rulebase.mine(objects, min_count=0), frozenset().union(*objects)
    named = {("object", str(i)): each for i, each in enumerate(objects)}
    extents = {name: frozenset(i for i, each in enumerate(objects) if name in each) for name in attributes}
    named |= {("attribute", name): extent for name, extent in extents.items()}
    whole = {"object": attributes, "attribute": range(len(objects))}
    for simplify, keep in ((rulebase.clarify, lambda sets, _: set(sets)), (rulebase.reduce, irreducible)):
        smaller, removed = simplify(model)
        staying = [("object", str(i)) for i in smaller.transactions()["id"]]
        staying += [("attribute", name) for name in smaller.items()["item"]]
        assert sorted(staying + removed.select("kind", "name").rows()) == sorted(named)
        for kind, sets in (("object", objects), ("attribute", extents.values())):
            assert sorted(sorted(named[key]) for key in staying if key[0] == kind) == sorted(
                map(sorted, keep(sets, whole[kind]))
            )
        for kind, name, _, others in removed.rows():
            assert {(kind, other) for other in others} <= set(staying)
            assert common([named[kind, other] for other in others], whole[kind]) == named[kind, name]
        if smaller.n_transactions:
            assert (smaller.n_concepts, smaller.covers().height) == (model.n_concepts, model.covers().height)


@given(contexts, contexts)
def test_exploration_finds_the_implications_of_the_whole_domain(known, hidden):
    attributes = frozenset().union(*known)
    domain, asked = known + [each & attributes for each in hidden], []

    def ask(question):
        answer = next((each for each in domain if question.is_refuted_by(each)), True)
        asked.append(answer is True)
        return answer

    found = rulebase.explore(rulebase.mine(known, min_count=0), ask)
    expected = rulebase.mine(domain, min_count=0).rules("duquenne-guigues")
    assert sorted(found["antecedent", "consequent"].rows()) == sorted(expected["antecedent", "consequent"].rows())
    assert sum(asked) == found.height


@pytest.mark.parametrize(
    ("answer", "message"),
    [(["a"], "no counterexample"), (["z"], "Unknown attribute"), (None, "An answer is"), ({}, "needs a counter")],
)
def test_a_bad_counterexample_changes_nothing(answer, message):
    model = rulebase.mine([["a", "b"], ["a"]], min_count=0)
    with pytest.raises(rulebase.InputError, match=message):
        rulebase.explore(model, lambda _: answer)
    assert model.n_transactions == 2


def test_a_counterexample_may_not_contradict_an_accepted_answer():
    model = rulebase.mine([["a", "b", "c"], []], min_count=0)
    with pytest.raises(rulebase.InputError, match="contradicts"):
        rulebase.explore(model, lambda question: question.premise == ["a"] or ["a"])


def test_the_commands(tmp_path, monkeypatch):
    model = mined(tmp_path, EXAMPLES / "animals.cxt")
    assert "extent: duck" in rows(command("concepts", model, "--extents", "--stability", "--top", 99).out)
    command("reduce", model, "--output", tmp_path / "reduced.cxt")
    assert rulebase.mine(tmp_path / "reduced.cxt").n_concepts == rulebase.load(model).n_concepts

    monkeypatch.setattr("sys.stdin", io.StringIO("what\nn\nslip\n?\nno\nduck\nodd one\nnonsense\n\ny\n"))
    outcome = command("explore", model)
    assert "named 'duck' already" in outcome.err and "Unknown attribute 'nonsense'" in outcome.err
    assert outcome.out.count("→") == 1
    assert rulebase.load(model).transactions()["id"][-1] == "odd one"
    assert "min count 0" in refusal("explore", mined(tmp_path, EXAMPLES / "baskets.csv", name="shop.rb"))
