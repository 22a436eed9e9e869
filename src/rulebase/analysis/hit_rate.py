"""How often recommendations find an item that was hidden from a basket."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged
from rulebase._core.errors import InputError
from rulebase._core.itemsets import recode, take
from rulebase._core.spelling import spelt
from rulebase._engine import Links, Rows
from rulebase.analysis.recommend import choices_by, is_for_listed_rules, links_of, offers_for, rows_in_memory
from rulebase.data.items import codes_in
from rulebase.data.thresholds import whole_number
from rulebase.data.transactions import Transactions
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

    def share_found(self, baskets: Ints, items: Codes) -> float:
        return float(np.count_nonzero(self.hidden[baskets] == items) / self.shown.n)


def hit_rate(snapshot: Snapshot, batch: Transactions | None, top: int, options: Mapping[str, Any]) -> HitRate:
    """On other baskets, or else on a fifth of the model's own, with links learned from the rest."""
    top, random = whole_number("top", top, 1), np.random.default_rng(0)
    known, listed = rows_in_memory(snapshot.counter), is_for_listed_rules(options)
    if batch is not None:
        trials = _trials(batch.counter, snapshot.vocabulary.find_all(batch.labels), random)
    elif listed:
        raise InputError(
            f"The model's listed rules have seen all its baskets. To measure {spelt('by')}, a basis or a filter, "
            f"give other baskets with {spelt('baskets')}."
        )
    else:
        weights = np.ones(known.n, np.int64) if known.weights is None else known.weights
        held = random.binomial(weights, _HELD_OUT)
        trials = _trials(_reweighted(known, held), np.arange(known.n_items, dtype=np.int32), random)
        known = _reweighted(known, weights - held)

    def rate_of(links: Links) -> float:
        choices = choices_by(links, snapshot, trials.shown, top, options)
        return trials.share_found(choices.baskets, choices.items)

    links = links_of(known, top)
    if listed:
        numbers, offers = offers_for(snapshot, trials.shown, top, options)
        rate = trials.share_found(numbers, codes_in(snapshot.vocabulary.shown, offers["item"]))
    else:
        rate = rate_of(links)
    unlinked = links._replace(targets=Ragged(np.zeros_like(links.targets.offsets), links.targets.values))
    return HitRate(rate, rate_of(unlinked), trials.shown.n, top)


def _reweighted(rows: Rows, weights: Ints) -> Rows:
    return Rows(rows.sets, rows.n_items, weights).take(np.flatnonzero(weights))


def _trials(rows: Rows, new_code: Codes, random: np.random.Generator) -> _Trials:
    """Each basket of two items or more, less one item at random. A weighted row is tried as often as it stands for."""
    weights = (rows.sets.lengths > 1) * (1 if rows.weights is None else rows.weights)
    if not weights.any():
        raise InputError("A hit rate needs test baskets of two items or more, and there are none.")
    if weights.sum() > _MOST_TRIALS:
        weights = random.multinomial(_MOST_TRIALS, weights / weights.sum())
    baskets = take(rows.sets, np.arange(rows.n).repeat(weights))
    places = baskets.offsets[:-1] + random.integers(baskets.lengths)
    shown = Ragged(baskets.offsets - np.arange(baskets.n + 1), np.delete(baskets.values, places))
    return _Trials(recode(shown, new_code), new_code[baskets.values[places]])
