"""Item-to-item recommendations: each item's strongest links, and the items that a basket's links point to together.

The company of an item `a` is all other items in its baskets, with repeats. The gain of a link from `a` to `b` is b's
share of that company less b's share of all items. A basket of many items says less about any two of them, so it
counts 1 / sqrt(size - 1).
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Floats, Ints, Ragged, joined, offsets_of
from rulebase._core.intrinsics import member, prefetch, wide
from rulebase._core.jit import inline, kernel
from rulebase._core.sorting import transposed
from rulebase._core.threads import in_pieces
from rulebase._engine.counting.matching import Choices
from rulebase._engine.counting.rows import Rows

# Every item's company starts with this many ordinary baskets, so that one or two meetings gain little.
_ORDINARY_BASKETS = 4
# Links count this much against popularity, and a link to a rare item more, by this power of its rarity.
# Both gave the best hit rate on nine public data sets.
_WEIGHT_OF_LINKS, _POWER_OF_RARITY = 1.4, 1 / 8
# A gain is already discounted for thin evidence. So a link counts in full if it is this likely to be real, and is
# dropped if it is less likely than the second number.
_LIKELY_ENOUGH, _TOO_UNLIKELY = 0.1, 0.001
_AHEAD = 6


class Links(NamedTuple):
    """A link is known by its position in `targets.values`."""

    targets: Ragged  # for each item, the items that it leads to
    squared_gains: Floats
    counts: Ints  # of the transactions that hold both ends
    shares: Floats  # each item's share of all items
    popular: Codes  # the items that occur, by falling share
    total: int  # the transactions that they were learned from

    def at(self, kept: Flags) -> "Links":
        targets = Ragged(offsets_of(kept)[self.targets.offsets], self.targets.values[kept])
        return self._replace(targets=targets, squared_gains=self.squared_gains[kept], counts=self.counts[kept])


class _TopItems(NamedTuple):
    """For each source item or basket, a row of its best items by falling score. A score of 0 is an empty place."""

    scores: Floats
    items: Codes
    notes: Ints


class _Sums(NamedTuple):
    """A sum for each item, which is 0 between uses. Its note is a count while linking, and a link while choosing."""

    sums: Floats
    notes: Ints
    touched: Codes


class _LinkData(NamedTuple):
    rows: Ragged
    weights: Ints
    holders: Ragged
    shares: Floats
    supports: Floats
    ordinary_company: float
    company: Floats  # of each item, filled in as it is linked


def _empty_best(n: int, width: int) -> _TopItems:
    return _TopItems(np.zeros((n, width)), np.zeros((n, width), np.int32), np.zeros((n, width), np.int64))


def _empty_sums(n_items: int) -> _Sums:
    return _Sums(np.zeros(n_items), np.zeros(n_items, np.int64), np.zeros(n_items + 1, np.int32))


@inline
def _keep(best: _TopItems, row: int, score: float, item: int, note: int) -> None:
    at = best.scores.shape[1] - 1
    if score > best.scores[row, at]:
        while at > 0 and score > best.scores[row, at - 1]:
            best.scores[row, at] = best.scores[row, at - 1]
            best.items[row, at] = best.items[row, at - 1]
            best.notes[row, at] = best.notes[row, at - 1]
            at -= 1
        best.scores[row, at], best.items[row, at], best.notes[row, at] = score, item, note


@kernel
def _link_items(data: _LinkData, first: int, tally: _Sums, best: _TopItems) -> None:
    """The best links of the items from `first` on, each noted with its count.

    Unlike `tally_partners`, this needs two sums for each partner, and a pass for each would be much slower.
    """
    for row in range(len(best.scores)):
        source, n_touched, company = first + row, 0, 0.0
        holders = member(data.holders, source)
        last = len(holders) - 1
        for place, holder in enumerate(holders):
            # An item's baskets lie far apart, and many baskets outgrow the cache.
            soon, later = holders[min(place + _AHEAD, last)], holders[min(place + 2 * _AHEAD, last)]
            prefetch(data.rows.offsets, later)
            prefetch(data.weights, later)
            prefetch(data.rows.values, data.rows.offsets[soon])
            basket, weight = member(data.rows, holder), data.weights[holder]
            damped_weight = weight / np.sqrt(max(len(basket) - 1, 1))
            company += damped_weight * (len(basket) - 1)
            for item in basket:
                at = np.uint32(item)
                tally.touched[np.uint64(n_touched)] = item
                n_touched += tally.notes[at] == 0
                tally.sums[at] += damped_weight
                tally.notes[at] += weight
        count, data.company[source] = tally.notes[source], company
        for item in tally.touched[:n_touched]:
            if item != source and tally.notes[item] >= count * data.supports[item]:
                gain = (tally.sums[item] - company * data.shares[item]) / (company + data.ordinary_company)
                _keep(best, row, gain, wide(item), tally.notes[item])
            tally.sums[item], tally.notes[item] = 0.0, 0


def strongest_links(rows: Rows, most: int) -> Links:
    """Up to `most` links an item, by falling gain. None has a lift below 1, or is most likely a coincidence."""
    counts, sizes = rows.item_counts, np.arange(len(rows.size_counts))
    shares = counts / max(counts.sum(), 1)
    company = rows.size_counts @ (sizes * np.sqrt(np.maximum(sizes - 1, 1))) / max(counts.sum(), 1)
    data = _LinkData(
        rows.sets,
        rows.all_weights,
        transposed(rows.sets, rows.n_items),
        shares,
        counts / max(rows.total, 1),
        _ORDINARY_BASKETS * float(company),
        np.zeros(rows.n_items),
    )

    def piece(start: int, stop: int) -> tuple[Ints, Codes, Floats, Ints]:
        best = _empty_best(stop - start, max(min(most, rows.n_items), 1))
        _link_items(data, start, _empty_sums(rows.n_items), best)
        filled = best.scores > 0
        return filled.sum(axis=1), best.items[filled], best.scores[filled], best.notes[filled]

    pieces = in_pieces(piece, rows.n_items, 1 + (rows.n_items << 17) // (len(rows.sets.values) + 1), "Linking items")
    lengths, targets, gains, both = map(np.concatenate, zip(*pieces, strict=True))
    popular = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].astype(np.int32)
    lifts = 1 + gains / shares[targets] * (1 + data.ordinary_company / data.company.repeat(lengths))
    real = _probability_real(both, lifts, shares[targets], max(int(np.count_nonzero(data.company)), 1))
    squared_gains = _weighed(gains, both, shares, targets) ** 2 * np.minimum(real / _LIKELY_ENOUGH, 1)
    links = Links(Ragged(offsets_of(lengths), targets), squared_gains, both, shares, popular, rows.total)
    return links.at(real >= _TOO_UNLIKELY)


def _probability_real(counts: Ints, lifts: Floats, target_shares: Floats, n_sources: int) -> Floats:
    """For each link, the probability that it is no coincidence, by empirical Bayes.

    Its prior odds are its target's share times the rate of real links an item, and its evidence is Poisson's
    likelihood ratio. The rate is the one that the probabilities add up to, which is near 0 where items are unlinked.
    One real link is added to that sum, so that a few baskets cannot prove that there are none.
    """
    against = np.exp(-counts * (np.log(lifts) - 1 + 1 / lifts)) / target_shares
    rate = (len(counts) + 1) / n_sources
    while True:
        real = rate / (rate + against)
        # Newton's method, which falls steadily to the root, since the equation is convex.
        squares = np.square(real).sum()
        before, rate = rate, (squares + 1) / (n_sources - (real.sum() - squares) / rate)
        if rate > 0.99 * before:
            return np.asarray(real)


def _weighed(gains: Floats, counts: Ints, shares: Floats, targets: Codes) -> Floats:
    """A gain that stands z standard errors from chance is trusted by z² / (z² + 1)."""
    z_squared = counts * (gains / (gains + shares[targets])) ** 2
    rarity = (shares @ shares) / shares[targets]
    return np.asarray(_WEIGHT_OF_LINKS * gains * z_squared / (z_squared + 1) * rarity**_POWER_OF_RARITY)


@inline
def _gather(links: Links, basket: Codes, tally: _Sums) -> int:
    """Sum the basket's links by their target, and note the strongest to each. Returns the number of targets."""
    n_touched = 0
    for source in basket:
        for link in range(links.targets.offsets[source], links.targets.offsets[source + 1]):
            at, strength = np.uint32(links.targets.values[np.uint64(link)]), links.squared_gains[np.uint64(link)]
            if tally.sums[at] == 0:
                tally.touched[np.uint64(n_touched)], tally.notes[at] = at, link
                n_touched += 1
            elif strength > links.squared_gains[np.uint64(tally.notes[at])]:
                tally.notes[at] = link
            tally.sums[at] += strength
    return n_touched


@kernel
def _choose(links: Links, baskets: Ragged, slot_of: Codes, taken: Flags, tally: _Sums, best: _TopItems) -> None:
    last = best.scores.shape[1] - 1
    for row in range(len(best.scores)):
        basket = member(baskets, row)
        for item in basket:
            taken[slot_of[item]] = True
        touched = tally.touched[: _gather(links, basket, tally)]
        for item in touched:
            at = np.uint32(item)
            score = links.shares[at] + np.sqrt(tally.sums[at])
            if score > best.scores[row, last] and not taken[slot_of[at]]:
                _keep(best, row, score, wide(item), tally.notes[at])
        for item in links.popular:
            if links.shares[item] <= best.scores[row, last]:
                break
            if tally.sums[item] == 0 and not taken[slot_of[item]]:
                _keep(best, row, links.shares[item], wide(item), len(links.counts) + item)
        for item in touched:
            tally.sums[np.uint32(item)] = 0.0
        for item in basket:
            taken[slot_of[item]] = False


def best_choices(links: Links, baskets: Ragged, slot_of: Codes, top: int) -> Choices:
    """Up to `top` items a basket, ranked by their share plus the root of the squared gains of the links to them.

    The squares let one strong link outweigh many weak ones, which mostly repeat each other. An item is passed over
    if the basket has an item of the same slot. Its reason is its strongest link, or else its own code after all links.
    """
    n_items = len(slot_of)
    top = max(min(top, n_items), 1)

    def piece(start: int, stop: int) -> Choices:
        best, taken = _empty_best(stop - start, top), np.zeros(n_items, np.bool_)
        _choose(links, Ragged(baskets.offsets[start:], baskets.values), slot_of, taken, _empty_sums(n_items), best)
        filled = best.scores > 0
        return Choices(start + np.nonzero(filled)[0], best.items[filled], best.notes[filled])

    return joined(in_pieces(piece, baskets.n, 1 << 13, "Recommending"))
