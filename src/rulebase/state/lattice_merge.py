"""The lattice of several models' transactions, from the lattices that they have."""

from collections.abc import Sequence

from rulebase._engine import floor_with_slack
from rulebase.data.items import codes_in
from rulebase.data.transactions import NO_ROWS, join
from rulebase.state import guard, routes
from rulebase.state.partition_mining import Mined, merged, share_of
from rulebase.state.snapshot import Snapshot
from rulebase.state.storage.parts import PART_CELLS

# Merging beats mining again if the rows hold this many items for each concept or generator of the parts.
_CELLS_PER_SET = 8
# A batch of more than this share of all rows does not beat mining, so it is not worth an estimate.
_LARGEST_BATCH = 1 / 4


def from_lattices(models: Sequence[Snapshot], union: Snapshot, at_any_cost: bool) -> Snapshot | None:
    """The union with a lattice that builds on the models', unless mining it is cheaper."""
    min_count, on_disk = max(union.min_count, 1), union.history.folder is not None
    floors = [min(model.floor, model.n + 1) for model in models]
    if (whole_from := 1 + sum(floor - 1 for floor in floors)) <= min_count:
        if not (at_any_cost or on_disk or _spares_work(models, sum(model.kept.size for model in models))):
            return None
        # Slack costs a merge one more look at the rows, which pays where later adds would have to read them.
        floor = max(whole_from, floor_with_slack(union.counter, min_count)) if on_disk else min_count
        return _merged(models, floors, union, floor)
    # An itemset can be hidden in every model, as with a shared count. Those above their share must be mined again.
    shares = [share_of(min_count, model.n, union.n) for model in models]
    deep_enough = [model for model, floor, share in zip(models, floors, shares, strict=True) if floor <= share]
    largest = max(models, key=lambda model: model.n)
    if at_any_cost or _spares_work(deep_enough, len(models) * largest.kept.size):
        return _merged(models, list(map(min, floors, shares)), union, min_count)
    others = list(models)
    others.remove(largest)
    return _added_to(largest, others, union)


def _n_cells(models: Sequence[Snapshot]) -> int:
    return sum(int(model.history.item_counts.sum()) for model in models)


def _spares_work(reused: Sequence[Snapshot], n_sets: int) -> bool:
    """Whether mining these models' rows again would cost more than a merge of so many concepts and generators."""
    return _n_cells(reused) > _CELLS_PER_SET * n_sets


def _merged(models: Sequence[Snapshot], floors: Sequence[int], union: Snapshot, min_count: int) -> Snapshot:
    """By the merge paper. A model is mined again if its lattice does not reach down to its floor."""
    limit, pieces = union.settings.max_size, []
    for model, floor in zip(models, floors, strict=True):
        reaches = floor >= min(model.floor, model.n + 1)
        lattice = model.kept if reaches else guard.mine_history(model.history, floor, limit)
        if not model.labels.equals(union.labels):
            lattice = lattice.recoded(codes_in(union.labels, model.labels))
        pieces.append(Mined(model.history.coded_by(union.labels), lattice, floor))
    return union.with_lattice(merged(pieces, min_count, limit), min_count)


def _added_to(largest: Snapshot, others: Sequence[Snapshot], union: Snapshot) -> Snapshot | None:
    """The other models' rows as one batch, if they are few and that is cheaper than mining."""
    fits_memory = union.history.folder is None or _n_cells(others) <= PART_CELLS
    if not (fits_memory and 0 < union.n - largest.n <= _LARGEST_BATCH * union.n):
        return None
    come = join([other.history.whole for other in others])
    costs = routes.estimated(largest, NO_ROWS, come, union.min_count)
    return routes.in_bulk(largest, union, NO_ROWS, come) if costs.bulk < costs.mining else None
