"""A lattice as Polars frames: its items, its concepts, its covers, and its frequent, closed and maximal itemsets."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, Ragged
from rulebase._core.itemsets import take
from rulebase._core.messages import LimitExceededError, TooLargeError, spelt, unknown
from rulebase._core.sorting import dictionary_ranks
from rulebase._core.threads import in_pieces
from rulebase._engine import Lattice, frequent_itemsets
from rulebase.data.items import Vocabulary, itemset_column, list_column
from rulebase.data.thresholds import whole_number
from rulebase.rules.ranking import could_be_best, sorted_positions
from rulebase.state.snapshot import Snapshot

Kind = Literal["frequent", "closed", "maximal"]
_PIECE = 1 << 15


def has_names(vocabulary: Vocabulary) -> bool:
    return not vocabulary.shown.equals(vocabulary.labels, check_dtypes=True)


def code_columns(vocabulary: Vocabulary, **itemsets: Ragged) -> dict[str, pl.Series]:
    """The itemsets by the codes in the data, where results show names. Names change, and codes can be joined on."""
    if not has_names(vocabulary):
        return {}
    return {name: itemset_column(sets, vocabulary.labels) for name, sets in itemsets.items()}


def items_frame(snapshot: Snapshot) -> pl.DataFrame:
    counts, groups = snapshot.counter.item_counts.copy(), snapshot.vocabulary.groups
    frame = pl.DataFrame({"item": snapshot.vocabulary.shown, "code": snapshot.labels, "count": counts})
    return frame.with_columns(group=pl.Series(groups, dtype=pl.String)) if any(groups) else frame


def generators_column(lattice: Lattice, vocabulary: Vocabulary, start: int, stop: int) -> pl.Series:
    ends = lattice.first_generator[start : stop + 1]
    return list_column(ends - ends[0], vocabulary.column(lattice.generators.between(ends[0], ends[-1])))


def concepts_frame(
    lattice: Lattice, n: int, vocabulary: Vocabulary, n_transactions: int, generators: bool
) -> pl.DataFrame:
    """The first `n` concepts."""

    def piece(start: int, stop: int) -> pl.DataFrame:
        counts, intents = lattice.counts[start:stop], lattice.intents.between(start, stop)
        columns = {
            "id": pl.Series(np.arange(start, stop, dtype=np.int32)),
            "items": vocabulary.column(intents),
            "count": pl.Series(counts),
            "support": pl.Series(counts / n_transactions if n_transactions else [None] * len(counts), dtype=pl.Float64),
        }
        if generators:
            columns["generators"] = generators_column(lattice, vocabulary, start, stop)
        return pl.DataFrame(columns | code_columns(vocabulary, codes=intents))

    return pl.concat(in_pieces(piece, n, _PIECE))


def covers_frame(lattice: Lattice) -> pl.DataFrame:
    return pl.DataFrame({"parent": lattice.parents.values, "child": lattice.parents.owners()})


class _Itemsets(NamedTuple):
    sets: Ragged
    counts: Ints

    def at(self, positions: Ints) -> "_Itemsets":
        return _Itemsets(take(self.sets, positions), self.counts[positions])

    def of_length(self, lengths: range) -> "_Itemsets":
        return self.at(np.flatnonzero((lengths.start <= self.sets.lengths) & (self.sets.lengths < lengths.stop)))


def _frequent(snapshot: Snapshot, lengths: range, top: int | None) -> _Itemsets:
    """The commonest `top` lie in the top of the lattice, so that is widened only until it holds enough."""
    lattice, limit, none_barred = snapshot.lattice(), snapshot.settings.max_size, np.zeros(snapshot.n_items, np.bool_)
    n_concepts = top or lattice.n
    while True:
        upper = lattice.reaching(lattice.counts[n_concepts]) if n_concepts < lattice.n else lattice
        try:
            table, counts = frequent_itemsets(upper, none_barred, lengths.stop - 1, limit)
        except LimitExceededError:
            raise TooLargeError(
                f"There are more than {limit:,} frequent itemsets. Limit their length with {spelt('max_length')}, "
                "raise the threshold, or list the closed ones, from which all follow."
            ) from None
        found = _Itemsets(table.contents, counts).of_length(lengths)
        if upper.n == lattice.n or found.sets.n >= (top or 0):
            return found
        n_concepts = 2 * upper.n


def itemsets_frame(
    snapshot: Snapshot, kind: str, min_length: int, max_length: int | None, top: int | None
) -> pl.DataFrame:
    longest = snapshot.n_items if max_length is None else whole_number("max_length", max_length, 1)
    lengths = range(whole_number("min_length", min_length, 1), longest + 1)
    top, lattice = None if top is None else whole_number("top", top, 1), snapshot.lattice()
    concepts = _Itemsets(lattice.intents, lattice.counts)
    match kind:
        case "frequent":
            found = _frequent(snapshot, lengths, top)
        case "closed":
            found = concepts.of_length(lengths)
        case "maximal":
            n_children = np.bincount(lattice.parents.values, minlength=lattice.n)
            found = concepts.at(np.flatnonzero(n_children == 0)).of_length(lengths)
        case _:
            raise unknown("kind of itemset", kind, ("frequent", "closed", "maximal"))
    found = found if top is None else found.at(could_be_best(-found.counts, top))
    sets, counts = found.at(sorted_positions(-found.counts, found.sets.lengths, dictionary_ranks(found.sets))[:top])
    columns = {"items": snapshot.vocabulary.column(sets), "count": counts, "support": counts / snapshot.n}
    return pl.DataFrame(columns | code_columns(snapshot.vocabulary, codes=sets))
