"""The Duquenne-Guigues basis of contexts that fill several words of lanes, and several batches."""

import numpy as np
import pytest
from support.naive import Naive

import rulebase
from rulebase._core.threads import in_pieces
from rulebase._engine.lattice import bottom, saturation


def implications_of(model):
    rules = model.rules("duquenne-guigues")["antecedent", "consequent"].rows()
    return sorted((sorted(left), sorted(left + right)) for left, right in rules)


@pytest.mark.parametrize("min_count", [0, 2])
@pytest.mark.parametrize(("n_rows", "density"), [(30, 0.2), (40, 0.35), (16, 0.6)])
def test_equals_the_definition_in_batches_of_any_size(monkeypatch, n_rows, density, min_count):
    rows = [np.flatnonzero(row).tolist() for row in np.random.default_rng(n_rows).random((n_rows, 12)) < density]
    naive = Naive(rows, min_count)
    expected = sorted((sorted(left), sorted(whole)) for left, whole in naive.pseudo_closed.items())
    assert implications_of(rulebase.mine(rows, min_count=min_count)) == expected

    monkeypatch.setattr(saturation, "in_pieces", lambda work, n, *_: in_pieces(work, n, 7))
    monkeypatch.setattr(bottom, "_TRIES_A_STEP", 5)
    model = rulebase.mine(rows, min_count=min_count)
    assert implications_of(model) == expected
    assert model.n_generators == sum(map(len, naive.generators.values()))


def test_the_bottoms_generators_need_not_fit():
    """Of the 19,800 pairs that no row holds, one for each two rows implies the rest."""
    model = rulebase.mine([[2 * row, 2 * row + 1] for row in range(100)], min_count=0, max_size=10_000)
    assert model.rules("duquenne-guigues").height == 200 + 100 * 99 // 2
    with pytest.raises(rulebase.TooLargeError, match="generators of the bottom"):
        model.rules("generic")
