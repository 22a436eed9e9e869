"""For each basket, the best items that rules with an antecedent inside it would add."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Ints, Ragged, offsets_of
from rulebase._core.intrinsics import member, wide
from rulebase._core.itemsets import position_of
from rulebase._core.jit import inline, kernel
from rulebase._core.threads import in_pieces
from rulebase._engine.lattice.lattice import group_by

NOTHING = np.iinfo(np.int64).max


class _Trie(NamedTuple):
    """The antecedents. Node 0 is the empty one, and the child at place i among all children is node i + 1."""

    children: Ragged  # for each node, the items that lead on
    rules: Ragged  # for each node, its rules, best first


def _trie_of(antecedents: Ragged) -> _Trie:
    node_of, lengths = np.zeros(antecedents.n, np.int64), antecedents.lengths
    steps, n_nodes = [np.zeros(0, np.int64)], 1
    for depth in range(lengths.max(initial=0)):
        going = np.flatnonzero(lengths > depth)
        taken = node_of[going] << 32 | antecedents.values[antecedents.offsets[going] + depth]
        distinct, which = np.unique(taken, return_inverse=True)
        node_of[going] = n_nodes + which
        steps.append(distinct)
        n_nodes += len(distinct)
    edges = np.concatenate(steps)
    children = Ragged(offsets_of(np.bincount(edges >> 32, minlength=n_nodes)), edges.astype(np.int32))
    offsets, rules = group_by(node_of.astype(np.int32), n_nodes)
    return _Trie(children, Ragged(offsets, rules.astype(np.int32)))


@inline
def _offer(best: Ints, offer: int) -> None:
    """Keep the lowest offers, one an item. An offer is a rule in its upper half and an item in its lower."""
    at = 0
    while at < len(best) - 1 and best[at] != NOTHING and (best[at] ^ offer) & 0xFFFFFFFF:
        at += 1
    if offer < best[at]:
        while at > 0 and offer < best[at - 1]:
            best[at] = best[at - 1]
            at -= 1
        best[at] = offer


@kernel
def _recommend(trie: _Trie, consequents: Ragged, baskets: Ragged, holds: Flags, pending: Codes, offers: Ints) -> None:
    for number in range(len(offers)):
        basket, best, n_pending, pending[0] = member(baskets, number), offers[number], 1, 0
        for item in basket:
            holds[item] = True
        while n_pending:
            n_pending -= 1
            node = pending[n_pending]
            for rule in member(trie.rules, node):
                if rule > best[-1] >> 32:
                    break
                for item in member(consequents, rule):
                    if not holds[item]:
                        _offer(best, wide(rule) << 32 | item)
            onward, first = member(trie.children, node), trie.children.offsets[node] + 1
            if len(onward) <= 8 * len(basket):
                for i in range(len(onward)):
                    pending[n_pending] = first + i
                    n_pending += holds[np.uint32(onward[i])]
            else:
                for item in basket:
                    pending[n_pending] = first + position_of(onward, item)
                    n_pending += pending[n_pending] >= first
        for item in basket:
            holds[item] = False


def best_offers(
    antecedents: Ragged, consequents: Ragged, baskets: Ragged, n_items: int, top: int
) -> tuple[Ints, Ints, Ints]:
    """Baskets, items and rules: up to `top` items a basket, each by the earliest rule that offers it."""
    trie, top = _trie_of(antecedents), min(top, max(n_items, 1))

    def piece(start: int, stop: int) -> tuple[Ints, Ints]:
        offers, these = np.full((stop - start, top), NOTHING), Ragged(baskets.offsets[start:], baskets.values)
        pending = np.empty(trie.children.n + 1, np.int32)
        _recommend(trie, consequents, these, np.zeros(n_items, np.bool_), pending, offers)
        return start + np.nonzero(offers != NOTHING)[0], offers[offers != NOTHING]

    # A basket can meet every rule, so many rules make for short pieces.
    size = int(np.clip(2e8 // (antecedents.n + 1), 64, 4096))
    numbers, offers = map(np.concatenate, zip(*in_pieces(piece, baskets.n, size, "Recommending"), strict=True))
    return numbers, offers & 0xFFFFFFFF, offers >> 32
