"""The strongest productive rules for one right side, where all rows are alike (Webb, 2007)."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Flags, Floats, Ints, Ragged, concatenate, ragged
from rulebase._core.itemsets import take
from rulebase._engine import Level, Rows, as_itemsets, candidates, single_items, stacked
from rulebase.stats.tails import log_fisher_tail


class OutcomeRules(NamedTuple):
    """`log_p` is of the whole left side against the right, by Fisher's test."""

    lefts: Ragged
    left_count: Ints
    both_count: Ints
    log_p: Floats


def _best_of(old: OutcomeRules, new: OutcomeRules, top: int) -> OutcomeRules:
    """Of equals the earlier stays, and so the shorter."""
    left, both = np.append(old.left_count, new.left_count), np.append(old.both_count, new.both_count)
    log_p = np.append(old.log_p, new.log_p)
    order = log_p.argsort(kind="stable")[:top]
    return OutcomeRules(take(concatenate([old.lefts, new.lefts]), order), left[order], both[order], log_p[order])


def best_rules_for(rows: Rows, consequent: int, log_levels: Floats, top: int) -> OutcomeRules:
    """Best first. In a left side of k items, each must raise the chance of the right at `log_levels[k - 1]`.

    The levels' `counts` are of hits, the rows that also hold the right side. The other rows are misses.
    """
    is_hit = np.zeros(rows.n, np.bool_)
    is_hit[rows.holders(ragged([[consequent]])).values] = True
    hit_rows, miss_rows = rows.take(np.flatnonzero(is_hit)), rows.take(np.flatnonzero(~is_hit))
    best = OutcomeRules(ragged([]), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    hits_above, misses_above = np.array([hit_rows.total]), np.array([miss_rows.total])

    def could_lead(hits: Ints) -> Flags:
        """At best a rule keeps its hits and has no miss."""
        bar = best.log_p[-1] if len(best.log_p) == top else 0.0
        return log_fisher_tail(hits, hits, hit_rows.total, rows.total) < bar

    pieces = iter([single_items(hit_rows.item_counts).at(np.arange(rows.n_items) != consequent)])
    for length, log_level in enumerate(log_levels, 1):
        kept: list[Level] = []
        kept_misses: list[Ints] = []
        for piece in pieces:
            piece = piece._replace(counts=hit_rows.count(as_itemsets(piece.sets)))
            piece = piece.at(could_lead(piece.counts))
            hits, misses = piece.counts, miss_rows.count(as_itemsets(piece.sets))
            hits_without, misses_without = hits_above[piece.parents], misses_above[piece.parents]
            sound = np.arange(piece.n)
            for item in range(length):
                right = hits_without[sound, item]
                log_p = log_fisher_tail(hits[sound], (hits + misses)[sound], right, right + misses_without[sound, item])
                sound = sound[log_p <= log_level]
            both, left = hits[sound], (hits + misses)[sound]
            log_p = log_fisher_tail(both, left, hit_rows.total, rows.total)
            best = _best_of(best, OutcomeRules(as_itemsets(piece.sets[sound]), left, both, log_p), top)
            if length < len(log_levels):
                # Each item, and the next one too, can at best go on removing the misses that it can remove now.
                fewest = np.minimum(misses, (misses_without - misses[:, None]).min(axis=1))
                can_grow = log_fisher_tail(hits, hits, hits, hits + fewest) <= log_levels[length:].max()
                kept.append(piece.at(can_grow))
                kept_misses.append(misses[can_grow])
        if not kept:
            break
        hopeful = could_lead((level := stacked(kept)).counts)
        hits_above, misses_above = level.counts[hopeful], np.concatenate(kept_misses)[hopeful]
        pieces = candidates(level.at(hopeful))
    return best
