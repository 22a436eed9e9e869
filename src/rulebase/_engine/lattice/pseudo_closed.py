"""The pseudo-closed sets of Guigues and Duquenne, from the generators.

Concepts are taken from the top down. A generator, saturated under the implications of the concepts above, is
either its whole concept or a quasi-closed set. The minimal ones among those are the pseudo-closed sets.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import Codes, Flags, Ints, Ragged, Records, Words, ragged, with_capacity
from rulebase._core.intrinsics import lowest_bit, member, wide
from rulebase._core.itemsets import ONE, ZERO, bit, copy, count_items, sort_codes, take
from rulebase._core.jit import DONE, FULL, PAUSED, inline, kernel, step
from rulebase._core.table import has_room, roomy
from rulebase._engine.lattice.lattice import Lattice

_BUDGET = 20_000_000
IMPLICATION = np.dtype([("signature", "u8"), ("concept", "i4"), ("next", "i4")])
CURSOR = np.dtype([("generator", "i8"), ("n_found", "i8"), ("work", "i8")])


class _Implications(NamedTuple):
    """The implications so far, in linked lists that are indexed by the two rarest items of the premise.

    The rarest picks a row of `chains`, and the next rarest, modulo 64, a list in that row. A link is an implication's
    number plus 1, and 0 ends a list. A signature has a bit for each item of a set, again modulo 64.
    """

    cursor: Records  # one CURSOR
    premises: Ragged
    implications: Records
    chains: Codes  # [item, bit]; the last item is for the empty premise
    filled: Words  # for each item, the bits of its chains that are not empty
    popularity: Ints  # for each item, the number of intents that hold it


class _Saturation(NamedTuple):
    items: Codes
    holds: Flags


@inline
def _inside(premise: Codes, holds: Flags) -> bool:
    i = 0
    while i < len(premise) and holds[np.uint32(premise[i])]:
        i += 1
    return i == len(premise)


@step
def _saturate(
    start: Codes, concept: int, skipped: int, intents: Ragged, found: _Implications, growing: _Saturation
) -> int:
    """Grow `start` by every implication but `skipped`. Returns its size, or -1 once it is the whole concept."""
    size, whole, signature = copy(start, growing.items, 0), len(member(intents, concept)), ZERO
    for item in start:
        growing.holds[item] = True
        signature |= bit(wide(item))
    # Try the lists of the empty premise (at -1) and of each item held, in turn, until a full round adds nothing.
    at, n_unchanged, work, complete = -1, 0, 0, size == whole
    while not complete and n_unchanged <= size:
        own, before, link = growing.items[at] if at >= 0 else len(found.chains) - 1, size, 0
        chains = found.filled[own] & (signature | bit(wide(own)))
        while (link or chains != ZERO) and not complete:
            if not link:
                link = found.chains[own, lowest_bit(chains)]
                chains &= chains - ONE
            implication, number = found.implications[np.uint32(link - 1)], link - 1
            link = implication["next"]
            work += 1
            if implication["signature"] & ~signature == ZERO and number != skipped:
                if not _inside(member(found.premises, number), growing.holds):
                    continue
                if implication["concept"] != concept:
                    for item in member(intents, implication["concept"]):
                        growing.items[size] = item
                        size += not growing.holds[item]
                        growing.holds[item] = True
                        signature |= bit(wide(item))
                complete = implication["concept"] == concept or size >= whole
        at, n_unchanged = at + 1 if at + 1 < size else -1, n_unchanged + 1 if size == before else 0
    for item in growing.items[:size]:
        growing.holds[item] = False
    found.cursor[0]["work"] += work + 20
    return -1 if complete else size


@inline
def _record(found: _Implications, premise: Codes, concept: int) -> None:
    number, rarest, signature = found.cursor[0]["n_found"], len(found.chains) - 1, ZERO
    sort_codes(premise)
    second = rarest
    for item in premise:
        if found.popularity[item] < found.popularity[rarest]:
            rarest, second = item, rarest
        elif found.popularity[item] < found.popularity[second]:
            second = item
        signature |= bit(wide(item))
    chain = (second if len(premise) > 1 else rarest) & 63
    found.premises.offsets[number + 1] = copy(premise, found.premises.values, found.premises.offsets[number])
    implication = found.implications[number]
    implication["signature"], implication["concept"] = signature, concept
    implication["next"] = found.chains[rarest, chain]
    found.filled[rarest] |= bit(chain)
    found.chains[rarest, chain] = found.cursor[0]["n_found"] = number + 1


@kernel
def _find_quasi_closed(
    generators: Ragged, concept_of: Codes, intents: Ragged, found: _Implications, growing: _Saturation
) -> int:
    cursor = found.cursor[0]
    cursor["work"] = 0
    while cursor["generator"] < len(concept_of):
        if cursor["work"] > _BUDGET:
            return PAUSED
        if not has_room(found.premises, cursor["n_found"], 1, len(growing.items)):
            return FULL
        concept = wide(concept_of[cursor["generator"]])
        size = _saturate(member(generators, cursor["generator"]), concept, wide(-1), intents, found, growing)
        if size >= 0:
            _record(found, growing.items[:size], concept)
        cursor["generator"] += 1
    return DONE


@kernel
def _mark_minimal(
    intents: Ragged, found: _Implications, growing: _Saturation, minimal: Flags, start: int, stop: int
) -> None:
    """A quasi-closed set grows only if it contains another one of its own concept."""
    for number in range(start, stop):
        concept = wide(found.implications[number]["concept"])
        minimal[number] = _saturate(member(found.premises, number), concept, number, intents, found, growing) >= 0


def pseudo_closed_sets(lattice: Lattice, n_items: int) -> tuple[Ragged, Codes]:
    """The pseudo-closed sets whose closures are in the lattice, and each one's concept."""
    popularity = np.append(count_items(lattice.intents, n_items), lattice.n + 1)
    chains, filled = np.zeros((n_items + 1, 64), np.int32), np.zeros(n_items + 1, np.uint64)
    found = _Implications(np.zeros(1, CURSOR), ragged([]), np.zeros(0, IMPLICATION), chains, filled, popularity)
    growing, cursor = _Saturation(np.zeros(n_items + 1, np.int32), np.zeros(n_items, np.bool_)), found.cursor[0]
    while status := _find_quasi_closed(lattice.generators, lattice.concept_of, lattice.intents, found, growing):
        progress.report("Finding implications", cursor["generator"] / lattice.generators.n)
        if status == FULL:
            premises = roomy(found.premises, cursor["n_found"], 1024, 8192 + n_items)
            found = found._replace(premises=premises, implications=with_capacity(found.implications, premises.n))
    minimal = np.zeros(cursor["n_found"], np.bool_)
    for start in range(0, len(minimal), 1024):
        _mark_minimal(lattice.intents, found, growing, minimal, start, min(start + 1024, len(minimal)))
    kept = np.flatnonzero(minimal)
    return take(found.premises, kept), found.implications["concept"][kept]
