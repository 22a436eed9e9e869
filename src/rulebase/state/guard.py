"""Mining within bounds: the size guard, and the choice of a threshold."""

import math
from typing import NamedTuple

import numpy as np

from rulebase._core.messages import LimitExceededError, TooLargeError, notices, spelt
from rulebase._engine import Lattice, empty_lattice, mine_lattice
from rulebase.state.history import History
from rulebase.state.partition_mining import mine_parts
from rulebase.state.snapshot import Settings, Snapshot

# An automatic count allows this many concepts, and this many concepts and generators together.
_AUTO_CONCEPTS, _AUTO_SIZE = 100_000, 400_000
# An automatic count is raised only this far past its bounds, and lowered only this far within them. So it never flaps.
_AUTO_TOLERANCE, _ROOM_TO_LOWER = 1.1, 0.75
# Up to this many items in all rows, the search for a count starts at the bottom. Else it starts where this many
# items are frequent.
_FEW_CELLS, _FIRST_ITEMS = 20_000, 30


class SizeBounds(NamedTuple):
    concepts: int
    size: int  # concepts and generators


class Fitting(NamedTuple):
    """A count, and a lattice that is whole from a floor at or below it."""

    min_count: int
    kept: Lattice
    floor: int


def _automatic_bounds(limit: int, scale: float = 1) -> SizeBounds:
    return SizeBounds(int(_AUTO_CONCEPTS * scale), min(int(_AUTO_SIZE * scale), int(limit * min(scale, 1))))


def bounds_of(settings: Settings) -> SizeBounds:
    """What an update may leave."""
    if settings.threshold.kind == "auto":
        return _automatic_bounds(settings.max_size, _AUTO_TOLERANCE)
    return SizeBounds(settings.max_size, settings.max_size)


def search_limit(settings: Settings) -> int:
    """A search under an automatic count may overshoot, since its lattice can be cut afterwards."""
    return bounds_of(settings).size * (2 if settings.threshold.kind == "auto" else 1)


def has_outgrown(snapshot: Snapshot) -> bool:
    return _lowest_fitting(snapshot.lattice(), bounds_of(snapshot.settings)) is not None


def may_come_down(settings: Settings, n_concepts: int, n_generators: int) -> bool:
    """Whether a count that rulebase chose leaves so much room that a lower one is worth a search."""
    if settings.threshold.kind != "auto" or settings.threshold.value.numerator == 1:
        return False
    room = _automatic_bounds(settings.max_size, _ROOM_TO_LOWER)
    return n_concepts < room.concepts and n_concepts + n_generators < room.size


def automatic_count(snapshot: Snapshot) -> int:
    """The lowest count that suits, from the snapshot's own up."""
    return _lowest_fitting(snapshot.lattice(), _automatic_bounds(snapshot.settings.max_size)) or snapshot.min_count


def _lowest_fitting(lattice: Lattice, bounds: SizeBounds) -> int | None:
    """The lowest count at which the lattice is within bounds, or None if all of it is."""
    sizes = np.arange(lattice.n + 1) + lattice.first_generator
    n_fitting = min(bounds.concepts, int(np.searchsorted(sizes, bounds.size, side="right")) - 1)
    return int(lattice.counts[n_fitting]) + 1 if n_fitting < lattice.n else None


def _next_guess(lattice: Lattice, count: int, wanted: int) -> int:
    """The count for a little more than `wanted` concepts, if their number goes on growing as a power."""
    if lattice.n < 100:
        return count // 2
    span = math.log(max(lattice.counts[lattice.n // 4], count + 1) / count)
    return int(count / min(math.exp(span * math.log(1.1 * wanted / lattice.n, 4)), 8))


def mine_history(history: History, floor: int, limit: int) -> Lattice:
    """Raises LimitExceededError past the limit."""
    if history.in_memory:
        return mine_lattice(history.whole.counter, floor, limit)
    return mine_parts(history, floor, limit)


def choose_count(history: History, least: int, limit: int) -> Fitting:
    """The lowest count from `least` up whose lattice is within the bounds of an automatic count."""
    bounds = _automatic_bounds(limit)
    too_low, fits, lattice = least - 1, max(history.total + 1, least), empty_lattice()
    is_small = history.item_counts.sum() <= _FEW_CELLS
    guess = least if is_small else int(np.sort(history.item_counts)[-_FIRST_ITEMS:][0])
    while fits > too_low + 1:
        count = min(max(guess, too_low + 1), fits - 1)
        try:
            found = mine_history(history, count, 2 * bounds.size)
        except LimitExceededError:
            too_low, guess = count, math.isqrt(count * fits) + 1
            continue
        if lowest := _lowest_fitting(found, bounds):
            return Fitting(lowest, found, count)
        fits, lattice, guess = count, found, _next_guess(found, count, bounds.concepts)
        if too_low >= least:
            guess = max(guess, (too_low + fits) // 2)
    return Fitting(fits, lattice, fits)


def refusal(history: History, min_count: int, limit: int) -> TooLargeError:
    """Names the count that rulebase would choose. That is quick to find, though a somewhat lower one may fit too."""
    fitting = choose_count(history, min_count + 1, limit)
    n_concepts = fitting.kept.reaching(fitting.min_count).n
    much_lower = max(min_count, 1, fitting.min_count * 3 // 4)
    return TooLargeError(
        f"At min count {min_count:,} the lattice passes the limit of {limit:,} concepts and generators. "
        f"{spelt('min_count', fitting.min_count)} would fit, with {n_concepts:,} concepts. "
        f"{_blame_long_rows(history, much_lower, limit)}Or raise the limit with {spelt('max_size')}."
    )


def _blame_long_rows(history: History, count: int, limit: int) -> str:
    """Names the longest transactions, if the lattice without them fits at this count.

    Long are those beyond 97% of all and three times the median, rounded. Rows on disk are too many to try without.
    """
    up_to_size = np.cumsum(history.size_counts)
    median, most = np.searchsorted(up_to_size, np.array([0.5, 0.97]) * (history.total - 1), side="right").tolist()
    cut = max(most, 3 * median, 1)
    cut = int(round(cut, -int(math.log10(cut))))
    n_long = int(history.size_counts[cut + 1 :].sum())
    if not history.in_memory or not 0 < n_long <= history.total // 2:
        return ""
    rows = history.whole.counter
    try:
        mine_lattice(rows.take(np.flatnonzero(rows.sets.lengths <= cut)), count, _automatic_bounds(limit).size)
    except LimitExceededError:
        return ""
    return (
        f"The cause is {n_long:,} very long transactions of more than {cut} items: "
        f"{spelt('max_items', cut)} leaves them out, and then a lower count fits. "
    )


def announce_threshold(snapshot: Snapshot, before: Snapshot | None = None) -> None:
    """Say which threshold rulebase chose, or that it has moved the one that it chose `before`."""
    earlier = before.min_count if before and before.settings.threshold.kind == "auto" else None
    if snapshot.settings.threshold.kind != "auto" or not snapshot.n or snapshot.min_count == earlier:
        return
    count, size = f"{snapshot.min_count:,}", f"{snapshot.n_concepts:,} concepts"
    # No finding or shift depends on the threshold, so it is no news to a shop.
    matters = snapshot.settings.plan.is_context or snapshot.vocabulary.is_table
    if earlier is None:
        say = notices.warning if matters else notices.info
        say("No threshold was given, so rulebase chose min count %s: %s.", count, size)
        return
    say = notices.warning if matters else notices.debug
    if earlier < snapshot.min_count:
        say("The data outgrew min count %s, so rulebase raised it to %s: %s.", earlier, count, size)
    else:
        say("The data allows less than min count %s, so rulebase lowered it to %s: %s.", earlier, count, size)
