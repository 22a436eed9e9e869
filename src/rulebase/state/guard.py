"""Mining within bounds: the size guard, and the choice of a threshold."""

import math
from contextlib import suppress

import numpy as np

from rulebase._core.errors import LimitExceededError, TooLargeError
from rulebase._engine.counting.rows import Rows
from rulebase._engine.lattice.lattice import Lattice, empty_lattice
from rulebase._engine.mining.mine import mine_lattice

# Concepts and generators in a model, or rules in a listing.
DEFAULT_MAX_SIZE = 10_000_000
AUTO_CONCEPTS = 100_000
AUTO_SIZE = 400_000
# An automatic threshold is raised only this far past its bounds, or every add at the edge would raise it.
AUTO_TOLERANCE = 1.1
RAISE_LIMIT = "Or raise the limit with --max-size (max_size= in Python)."


def _lowest_fitting(lattice: Lattice, max_concepts: int, max_size: int) -> int | None:
    """The lowest count at which the lattice is within bounds, or None if all of it is."""
    sizes = np.arange(lattice.n + 1) + lattice.first_generator
    n_fitting = min(max_concepts, int(np.searchsorted(sizes, max_size, side="right")) - 1)
    return int(lattice.counts[n_fitting]) + 1 if n_fitting < lattice.n else None


def _next_guess(lattice: Lattice, count: int, wanted: int) -> int:
    """The count for a little more than `wanted` concepts, if their number goes on growing as a power."""
    if lattice.n < 100:
        return count // 2
    span = math.log(max(lattice.counts[lattice.n // 4], count + 1) / count)
    return int(count / min(math.exp(span * math.log(1.1 * wanted / lattice.n, 4)), 8))


def mine_fitting(rows: Rows, least: int, max_concepts: int, max_size: int) -> tuple[int, Lattice]:
    """The lowest count from `least` up whose lattice is within bounds, and that lattice."""
    too_low, fits, lattice = least - 1, max(rows.total + 1, least), empty_lattice()
    commonest = np.sort(rows.item_counts)[-30:]
    guess = int(commonest[0]) if len(rows.sets.values) > 20_000 else least
    while fits > too_low + 1:
        count = min(max(guess, too_low + 1), fits - 1)
        try:
            found = mine_lattice(rows, count, 2 * max_size)
        except LimitExceededError:
            too_low, guess = count, math.isqrt(count * fits) + 1
            continue
        if lowest := _lowest_fitting(found, max_concepts, max_size):
            return lowest, found.reaching(lowest)
        fits, lattice, guess = count, found, _next_guess(found, count, max_concepts)
        if too_low >= least:
            guess = max(guess, (too_low + fits) // 2)
    return fits, lattice


def mine_automatic(rows: Rows, least: int, limit: int) -> tuple[int, Lattice]:
    return mine_fitting(rows, least, AUTO_CONCEPTS, min(AUTO_SIZE, limit))


def cut_to_automatic(lattice: Lattice, count: int, limit: int) -> tuple[int, Lattice]:
    """A lattice that is whole from `count` up, at that count or the lowest one above that suits."""
    count = _lowest_fitting(lattice, AUTO_CONCEPTS, min(AUTO_SIZE, limit)) or count
    return count, lattice.reaching(count)


def mine_guarded(rows: Rows, min_count: int, limit: int) -> Lattice:
    with suppress(LimitExceededError):
        return mine_lattice(rows, max(min_count, 1), limit)
    # Outside the handler, so that the failed search has given its memory back.
    raise refusal(rows, min_count, limit)


def refusal(rows: Rows, min_count: int, limit: int) -> TooLargeError:
    """Says what would fit. To stay quick, it looks for a lattice of modest size, not for the very largest."""
    budget = min(limit, AUTO_SIZE)
    fitting, lattice = mine_fitting(rows, min_count + 1, budget, budget)
    return TooLargeError(
        f"At min count {min_count:,} the lattice passes the limit of {limit:,} concepts and generators. "
        f"--min-count {fitting} would fit, with {lattice.n:,} concepts. "
        f"{_blame_long_rows(rows, max(min_count, 1), fitting, budget)}{RAISE_LIMIT}"
    )


def _blame_long_rows(rows: Rows, min_count: int, fitting: int, budget: int) -> str:
    """Names the longest transactions, if the lattice without them fits at a much lower count."""
    lengths = rows.sets.lengths
    cut = float(max(np.percentile(lengths, 97, method="lower"), 3 * np.median(lengths), 1))
    cut = int(round(cut, -int(math.log10(cut))))
    short = np.flatnonzero(lengths <= cut)
    if not 0 < rows.n - len(short) <= rows.n // 2:
        return ""
    without, _ = mine_fitting(rows.take(short), min_count, budget, budget)
    if without > max(min_count, 0.75 * fitting):
        return ""
    return (
        f"The cause is {rows.n - len(short):,} very long transactions of more than {cut} items: "
        f"--max-items {cut} leaves them out, and then --min-count {without} fits. "
    )
