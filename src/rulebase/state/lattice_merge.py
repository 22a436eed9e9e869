"""The lattice of several models' transactions: by merging their lattices, or by adding rows to the largest one."""

from collections.abc import Sequence

from rulebase._engine import floor_with_slack
from rulebase.data.items import codes_in
from rulebase.data.transactions import NO_ROWS, join
from rulebase.state import guard, routes
from rulebase.state.partition_mining import Mined, merged, share_of, whole_from
from rulebase.state.policy import bulk_beats_mining
from rulebase.state.snapshot import Snapshot
from rulebase.state.storage.parts import PART_CELLS

# Merging beats mining again if the rows hold this many items for each concept or generator of the models.
_CELLS_PER_SET = 8


def from_lattices(models: Sequence[Snapshot], union: Snapshot, at_any_cost: bool) -> Snapshot | None:
    """The union with a lattice that builds on the models', unless mining it is cheaper."""
    min_count, floors = max(union.min_count, 1), [min(model.floor, model.n + 1) for model in models]
    # Rows on disk are mined in groups and merged anyway, so there any lattice that is at hand spares work.
    pays = union.history.folder is not None
    if whole_from(floors) <= min_count:
        pays |= _n_cells(models) > _CELLS_PER_SET * sum(model.kept.size for model in models)
    elif not at_any_cost and (added := _added_to_largest(models, union)):
        return added
    else:
        # An itemset can be hidden in every model, as with a shared count, so each must reach down to its share.
        shares = [share_of(min_count, model.n, union.n) for model in models]
        pays &= any(model.floor <= share for model, share in zip(models, shares, strict=True))
        floors = list(map(min, floors, shares))
    return _merged(models, floors, union) if at_any_cost or pays else None


def _n_cells(models: Sequence[Snapshot]) -> int:
    return sum(int(model.history.item_counts.sum()) for model in models)


def _merged(models: Sequence[Snapshot], floors: Sequence[int], union: Snapshot) -> Snapshot:
    """By the merge paper. A model is mined again if its lattice does not reach down to its floor."""
    limit, pieces = union.settings.max_size, []
    for model, floor in zip(models, floors, strict=True):
        reaches = floor >= min(model.floor, model.n + 1)
        lattice = model.kept if reaches else guard.mine_history(model.history, floor, limit)
        if not model.labels.equals(union.labels):
            lattice = lattice.recoded(codes_in(union.labels, model.labels))
        pieces.append(Mined(model.history.coded_by(union.labels), lattice, floor, model.n))
    floor = max(union.min_count, 1)
    if union.history.folder is not None:
        # Slack costs a merge one more look at the rows, which pays where later adds would have to read them.
        floor = max(whole_from(floors), floor_with_slack(union.history, floor))
    return union.with_lattice(merged(pieces, floor, limit), floor)


def _added_to_largest(models: Sequence[Snapshot], union: Snapshot) -> Snapshot | None:
    """The other models' rows as one batch, if an add of them would go in bulk."""
    largest, *others = sorted(models, key=lambda model: -model.n)
    fits_memory = union.history.folder is None or _n_cells(others) <= PART_CELLS
    if not (others and fits_memory and bulk_beats_mining(largest, union.n - largest.n, 0, max(union.min_count, 1))):
        return None
    return routes.in_bulk(largest, union, NO_ROWS, join([other.history.whole for other in others]))
