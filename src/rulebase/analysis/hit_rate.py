"""How often recommendations find an item that was hidden from a basket."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged
from rulebase._core.itemsets import recode, take
from rulebase._core.messages import InputError, spelt
from rulebase._engine import Rows
from rulebase.analysis.recommend import (
    LearnedLinks,
    Recommended,
    by_links,
    learn,
    learned_from,
    method_for,
    recommended,
    rows_in_memory,
)
from rulebase.data.thresholds import whole_number
from rulebase.data.transactions import Transactions
from rulebase.rules.groups import Subject, UnminedRows
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot

_HELD_OUT = 0.2
# This many baskets measure a rate to within a third of a percentage point.
_MOST_TRIALS = 100_000


class HitRate(NamedTuple):
    """The share of `baskets` whose hidden item is among the `top` recommendations, and the `top` popular items."""

    rules: float
    popularity: float
    baskets: int
    top: int


class _Trials(NamedTuple):
    shown: Ragged
    hidden: Codes  # -1 for an item that the model does not know

    def share_found(self, found: Recommended) -> float:
        return float(np.count_nonzero(self.hidden[found.baskets] == found.items) / self.shown.n)


def hit_rate(snapshot: Snapshot, batch: Transactions | None, top: int, options: Mapping[str, Any]) -> HitRate:
    """On other baskets, or else on a fifth of the model's own, with links learned from the rest."""
    top, random = whole_number("top", top, 1), np.random.default_rng(0)
    method = method_for(options)
    barred = Query.of(**{name: method.query.options.get(name) for name in ("lacks", "consequent_lacks")})

    def beside_popularity(found: Recommended, subject: Subject, learned: LearnedLinks) -> HitRate:
        unlinked = learned._replace(links=learned.links.at(np.zeros(len(learned.links.counts), np.bool_)))
        popular = by_links(subject, unlinked, trials.shown, top, barred)
        return HitRate(trials.share_found(found), trials.share_found(popular), trials.shown.n, top)

    if batch is not None:
        trials = _trials(batch.counter, snapshot.vocabulary.find_all(batch.labels), random)
        found = recommended(snapshot, trials.shown, top, method)
        return beside_popularity(found, snapshot, learned_from(snapshot, top))
    if method.name == "rules":
        raise InputError(
            f"The model's listed rules have seen all its baskets. To measure them, give others with {spelt('baskets')}."
        )
    rows = rows_in_memory(snapshot.counter)
    held = random.binomial(rows.all_weights, _HELD_OUT)
    trials = _trials(_reweighted(rows, held), np.arange(rows.n_items, dtype=np.int32), random)
    rest = _reweighted(rows, rows.all_weights - held)
    # The filters must not see the test baskets either.
    training = UnminedRows(rest, snapshot.vocabulary, snapshot.settings)
    learned = learn(rest, top)
    return beside_popularity(by_links(training, learned, trials.shown, top, method.query), training, learned)


def _reweighted(rows: Rows, weights: Ints) -> Rows:
    return Rows(rows.sets, rows.n_items, weights).take(np.flatnonzero(weights))


def _trials(rows: Rows, new_code: Codes, random: np.random.Generator) -> _Trials:
    """Each basket of two items or more, less one item at random. A weighted row is tried as often as it stands for."""
    weights = (rows.sets.lengths > 1) * rows.all_weights
    if not weights.any():
        raise InputError("A hit rate needs test baskets of two items or more, and there are none.")
    if weights.sum() > _MOST_TRIALS:
        weights = random.multinomial(_MOST_TRIALS, weights / weights.sum())
    baskets = take(rows.sets, np.arange(rows.n).repeat(weights))
    places = baskets.offsets[:-1] + random.integers(baskets.lengths)
    shown = Ragged(baskets.offsets - np.arange(baskets.n + 1), np.delete(baskets.values, places))
    return _Trials(recode(shown, new_code), new_code[baskets.values[places]])
