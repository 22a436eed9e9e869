"""How often recommendations find an item that was hidden from a basket."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged
from rulebase._core.itemsets import recode, take
from rulebase._core.messages import InputError, spelt
from rulebase._engine import Choices, Rows, strongest_links
from rulebase.analysis.recommend import by_links, by_rules, links_an_item, links_of, query_for, rows_in_memory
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

    def share_found(self, found: Choices) -> float:
        return float(np.count_nonzero(self.hidden[found.baskets] == found.items) / self.shown.n)


def hit_rate(snapshot: Snapshot, batch: Transactions | None, top: int, options: Mapping[str, Any]) -> HitRate:
    """On other baskets, or else on a fifth of the model's own, with links learned from the rest."""
    top, random = whole_number("top", top, 1), np.random.default_rng(0)
    query, is_linked = query_for(options)
    subject: Subject = snapshot
    if batch is not None:
        trials, links = (
            _trials(batch.counter, snapshot.vocabulary.find_all(batch.labels), random),
            links_of(snapshot, top),
        )
    elif is_linked:
        rows = rows_in_memory(snapshot.counter)
        held = random.binomial(rows.all_weights, _HELD_OUT)
        trials = _trials(_reweighted(rows, held), np.arange(rows.n_items, dtype=np.int32), random)
        rest = _reweighted(rows, rows.all_weights - held)
        # The filters must not see the test baskets either.
        subject = UnminedRows(rest, snapshot.vocabulary, snapshot.settings)
        links = strongest_links(rest, links_an_item(top))
    else:
        raise InputError(
            f"The model's listed rules have seen all its baskets. To measure them, give others with {spelt('baskets')}."
        )
    shown, unlinked = trials.shown, links.at(np.zeros(len(links.counts), np.bool_))
    found, _ = by_links(subject, links, shown, top, query) if is_linked else by_rules(snapshot, shown, top, query)
    barred = Query.of(**{name: query.options.get(name) for name in ("lacks", "consequent_lacks")})
    popular, _ = by_links(subject, unlinked, shown, top, barred)
    return HitRate(trials.share_found(found), trials.share_found(popular), shown.n, top)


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
