"""What differs between two states of a model, as frames. Sets are matched by their items, never by number."""

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Flags, Floats, Indices, Ints, Ragged, concatenate, offsets_of, ragged, spans
from rulebase._core.itemsets import count_items, recode, subtract, take
from rulebase._core.table import common_numbers
from rulebase._engine.lattice.lattice import Lattice, dictionary_ranks, empty_lattice, group_generators
from rulebase.analysis.changes.comparison import Comparison, names_in
from rulebase.data.items import Vocabulary, label_order, list_column
from rulebase.data.thresholds import Share, exact_share
from rulebase.rules.bases import BASES, basis_named
from rulebase.rules.bases.rules import Conditions, Rules
from rulebase.rules.frames import generators_column
from rulebase.rules.listing import basis_rules
from rulebase.stats.measures import STANDARD, Counts, values_of

_STATUSES = pl.Series(["added", "removed", "moved"])
_ADDED, _REMOVED, _MOVED = range(3)
_EMPTY: dict[object, pl.DataFrame] = {}
_ROLES = pl.Series(["new", "modified", "genitor", "removed"])


def _partners(mine: Indices, theirs: Indices) -> Ints:
    """For each of my keys, its position among theirs, which are distinct, or -1."""
    if not len(theirs):
        return np.full(len(mine), -1)
    order = np.argsort(theirs)
    found = order[np.minimum(np.searchsorted(theirs[order], mine), len(order) - 1)]
    return np.where(theirs[found] == mine, found, -1)


def _shown(comparison: Comparison, sets: Ragged) -> tuple[Vocabulary, Codes]:
    """A vocabulary for these sets, and their items' codes in it. A live model's later codes are not in label order."""
    labels, names = comparison.labels, names_in(comparison)
    if not names and sets.values.max(initial=-1) < comparison.n_ordered:
        return Vocabulary(labels, names), np.arange(len(labels), dtype=np.int32)
    used = np.flatnonzero(count_items(sets, len(labels)))
    used = used[label_order(labels[used])]
    new_code = np.full(len(labels), -1, np.int32)
    new_code[used] = np.arange(len(used))
    return Vocabulary(labels[used], names), new_code


def _conditions(comparison: Comparison, min_confidence: Share) -> Conditions:
    limit = max(settings.max_size for settings in comparison.settings)
    return Conditions(len(comparison.labels), limit, exact_share("min_confidence", min_confidence))


def _select(lattice: Lattice, concepts: Ints, new_code: Codes) -> Lattice:
    """These concepts, in this order, with their generators in dictionary order of the new codes."""
    repeats = lattice.n_generators_of[concepts]
    generators = recode(take(lattice.generators, spans(lattice.first_generator[concepts], repeats)), new_code)
    offsets, order = group_generators(
        generators, np.repeat(np.arange(len(concepts), dtype=np.int32), repeats), len(concepts)
    )
    return Lattice(
        lattice.counts[concepts],
        recode(take(lattice.intents, concepts), new_code),
        offsets,
        take(generators, order),
    )


def changed_concepts(comparison: Comparison) -> pl.DataFrame:
    basis = BASES["generic"]._replace(bottom="concept")
    comparison = comparison.for_basis(basis)
    before, after = comparison.lattices(basis, _conditions(comparison, 0), True) or (empty_lattice(),) * 2
    old, new = common_numbers(before.intents, after.intents)
    was = _partners(new, old)
    staying, gone = np.flatnonzero(was >= 0), np.flatnonzero(_partners(old, new) < 0)

    # A genitor is a concept that stays while generators leave it or come back to it.
    old_generators, new_generators = common_numbers(before.generators, after.generators)
    stayed = _partners(new_generators, old_generators)
    steady = np.append(before.concept_of, -2)[stayed] == was[after.concept_of]
    n_steady = np.bincount(after.concept_of[steady], minlength=after.n)[staying]
    genitor, modified = np.zeros(after.n, np.bool_), np.zeros(after.n, np.bool_)
    genitor[staying] = n_steady < np.maximum(after.n_generators_of[staying], before.n_generators_of[was[staying]])
    genitor[staying] |= _bottom_split(before, after, was, gone)[staying]
    modified[staying] = after.counts[staying] != before.counts[was[staying]]

    listed = np.flatnonzero((was < 0) | modified | genitor)
    roles = np.append(np.where(was < 0, 0, np.where(modified, 1, 2))[listed], np.full(len(gone), 3))
    intents = concatenate([take(after.intents, listed), take(before.intents, gone)])
    vocabulary, new_code = _shown(comparison, intents)
    counts_before, counts = comparison.counts(intents)
    columns = {
        "items": vocabulary.column(recode(intents, new_code)),
        "count": counts,
        "count_before": counts_before,
    }
    sides = {
        "generators": (after, np.append(listed, np.full(len(gone), -1))),
        "generators_before": (before, np.append(was[listed], gone)),
    }
    for name, (lattice, concepts) in sides.items():
        chosen = _select(lattice, concepts[concepts >= 0], new_code)
        at = pl.Series(np.cumsum(concepts >= 0) - 1).set(pl.Series(concepts < 0), None)
        columns[name] = generators_column(chosen, vocabulary, 0, chosen.n).gather(at)
    is_genitor = np.append(genitor[listed], np.zeros(len(gone), np.bool_))
    frame = pl.DataFrame({"status": _ROLES.gather(roles), **columns, "is_genitor": is_genitor})
    return frame.sort(pl.Series(roles), -pl.col("count"), "items")


def _bottom_split(before: Lattice, after: Lattice, was: Ints, gone: Ints) -> Flags:
    """The bottom at count 0 lists no generators, but it is a genitor whenever its parents change."""
    split = np.zeros(after.n, np.bool_)
    if after.n and before.n and after.counts[-1] == 0 and was[-1] == before.n - 1:
        split[-1] = set(was[after.parents.at(after.n - 1)]) != set(before.parents.at(before.n - 1))
    return split


def _keys(before: Rules, after: Rules) -> list[Ints]:
    lefts, wholes = common_numbers(before.lefts, after.lefts), common_numbers(before.wholes, after.wholes)
    return [
        lefts[i][rules.left].astype(np.int64) << 32 | wholes[i][rules.whole] for i, rules in enumerate((before, after))
    ]


def _breakers(comparison: Comparison, antecedents: Ragged, wholes: Ragged, broken: Flags) -> pl.Series:
    """For each broken rule, the ids of the new transactions with its antecedent but not its consequent."""
    if not len(these := np.flatnonzero(broken)):
        return list_column(offsets_of(broken), pl.Series(dtype=pl.String if comparison.text_ids else pl.Int64))
    _, come = comparison.rows()
    assert come.ids is not None
    holders = [come.counter.holders(take(sets, these)) for sets in (antecedents, wholes)]
    breakers = subtract(holders[0], np.arange(len(these)), holders[1], np.arange(len(these)))
    return list_column(breakers.offsets[offsets_of(broken)], come.ids[breakers.values])


def changed_rules(comparison: Comparison, basis_name: str, min_confidence: Share, moved: bool) -> pl.DataFrame:
    basis = basis_named(basis_name)
    comparison = comparison.for_basis(basis)
    conditions = _conditions(comparison, min_confidence)
    if not (lattices := comparison.lattices(basis, conditions, bool(moved))):
        return _no_rules(comparison)
    before, after = (basis_rules(basis, side, conditions) for side in lattices)
    old, new = _keys(before, after)
    was, gone = _partners(new, old), np.ones(before.n + 1, np.bool_)
    gone[was] = False
    listed = was < 0
    if moved and before.n:
        listed |= (before.both_count[was] != after.both_count) | (before.left_count[was] != after.left_count)
    parts = after.at(listed), before.at(gone[:-1])
    status = np.append(np.where(was[listed] < 0, _ADDED, _MOVED), np.full(parts[1].n, _REMOVED))
    if not len(status):
        return _no_rules(comparison)
    sides = [(part.antecedents(), part.consequents(), take(part.wholes, part.whole)) for part in parts]
    return _rules_frame(comparison, status, *map(concatenate, zip(*sides, strict=True)))


def _no_rules(comparison: Comparison) -> pl.DataFrame:
    """Most single adds change no rule, and building an empty frame takes longer than the add."""
    kinds = comparison.labels.dtype, bool(names_in(comparison)), comparison.text_ids
    if kinds not in _EMPTY:
        _EMPTY[kinds] = _rules_frame(comparison, np.zeros(0, np.int64), *[ragged([])] * 3)
    return _EMPTY[kinds].clone()


def _importance(before: Counts, after: Counts) -> Floats:
    """A rule's interest, weighted by how far its confidence or count moved. Ceasing to be exact is a long way.

    A strong rule that only gave way to another in the basis then ranks below one that the data changed.
    """
    old, new = values_of("confidence", before), values_of("confidence", after)
    growth = np.abs(after.both - before.both) / np.maximum(np.maximum(after.both, before.both), 1)
    # The confidence of a rule whose antecedent never occurs is no figure to move from.
    shift = (np.abs(new - old) + 0.25 * ((old == 1) & (new < 1))) * (np.minimum(before.left, after.left) > 0)
    movement = np.maximum(shift, growth / 2)
    interest = np.maximum(values_of("interest", before), values_of("interest", after))
    return np.asarray(np.maximum(interest, 0) * movement)


def _rules_frame(
    comparison: Comparison, status: Ints, antecedents: Ragged, consequents: Ragged, wholes: Ragged
) -> pl.DataFrame:
    """The usual columns hold a removed rule's figures before the change, and any other's after it."""
    counts = [each.reshape(3, -1) for each in comparison.counts(concatenate([wholes, antecedents, consequents]))]
    before, after = sides = [
        Counts(n, len(comparison.labels), both, left, right.copy, wholes.lengths)
        for n, (both, left, right) in zip(comparison.n_transactions, counts, strict=True)
    ]
    figures = {name: [side.both if name == "count" else values_of(name, side) for side in sides] for name in STANDARD}
    columns = {name: np.where(status == _REMOVED, *pair) for name, pair in figures.items()}
    columns |= {
        f"{name}_{when}": pair[i] for name, pair in figures.items() for i, when in enumerate(("before", "after"))
    }
    columns["importance"] = _importance(before, after)

    vocabulary, new_code = _shown(comparison, wholes)
    lefts, rights = recode(antecedents, new_code), recode(consequents, new_code)
    broken = (status != _ADDED) & (before.both == before.left) & (after.both < after.left)
    by_items = [dictionary_ranks(sets) for sets in (rights, lefts) if sets.n > 1]
    order = np.lexsort((*by_items, after.left, -after.both, -columns["importance"], status == _MOVED))
    frame = {
        "status": _STATUSES[status[order]],
        "antecedent": vocabulary.column(take(lefts, order)),
        "consequent": vocabulary.column(take(rights, order)),
        **{name: pl.Series(name, values[order], nan_to_null=True) for name, values in columns.items()},
        "broken_by": _breakers(comparison, take(antecedents, order), take(wholes, order), broken[order]),
    }
    return pl.DataFrame(frame)
