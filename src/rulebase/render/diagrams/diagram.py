"""Hasse diagrams of a lattice or of a part of it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase._core.itemsets import hold_all
from rulebase._core.messages import InputError, TooLargeError, counted, spelt, unknown
from rulebase._engine import Lattice
from rulebase.api.change import Change
from rulebase.api.make import diff
from rulebase.api.model import Model, snapshot_of
from rulebase.data.items import Label
from rulebase.data.thresholds import whole_number
from rulebase.render.diagrams import boxes, textbook
from rulebase.render.diagrams.drawing import Drawing, Edge, Node
from rulebase.render.exports import checked_suffix
from rulebase.render.summary import noun_of, overview_of
from rulebase.render.terminal.layout import printable
from rulebase.rules.filters import Items
from rulebase.rules.query import item_list
from rulebase.state.interrupts import interruptible
from rulebase.state.snapshot import Snapshot
from rulebase.state.storage.files import PathLike, replacing


class Choice(NamedTuple):
    """The ids of the concepts, in rising order, and a sentence that says which they are."""

    ids: Ints
    scope: str
    centre: int | None = None
    stability: dict[int, float] | None = None


def top_concepts(lattice: Lattice, top: int | None) -> Choice:
    if top is not None and top < lattice.n:
        return Choice(np.arange(top), f"The top {top:,} of {lattice.n:,} concepts, by count.")
    scope = f"The whole lattice: {counted(lattice.n, 'concept')}." if lattice.n else "The model has no concepts."
    return Choice(np.arange(lattice.n), scope)


def stable_concepts(model: Model, n: int) -> Choice:
    """A concept that no transaction holds has a stability of 1 and says nothing, so it comes last."""
    concepts = model.concepts(generators=False, stability=True)
    best = concepts.sort(concepts["count"] > 0, "stability", descending=True, maintain_order=True).head(n).sort("id")
    scope = f"The {best.height:,} most stable of {counted(concepts.height, 'concept')}."
    return Choice(best["id"].to_numpy().astype(np.int64), scope, stability=dict(best.select("id", "stability").rows()))


def concepts_around(model: Model, items: list[Label], depth: int, top: int | None) -> Choice:
    snapshot = snapshot_of(model)
    lattice = snapshot.lattice("concept")
    # Concepts come by falling count, so the first that holds the items is their closure.
    holders = np.flatnonzero(hold_all(lattice.intents, snapshot.vocabulary.codes(items), snapshot.n_items))
    if not len(holders):
        raise InputError(
            f"There is no concept around {{{', '.join(map(printable, items))}}}: it is in "
            f"{counted(model.count(items), noun_of(snapshot))}, and the model's min count is {model.min_count:,}. "
            "Give fewer items, or mine with a lower threshold."
        )
    near = _neighbourhood(lattice, centre := int(holders[0]), depth)
    part = f"{top:,} of the {len(near):,}" if top is not None and top < len(near) else f"The {len(near):,}"
    scope = f"{part} concepts within {counted(depth, 'step')} of the outlined one; the lattice has {lattice.n:,}."
    return Choice(np.sort(near[:top]), scope, centre)


def _neighbourhood(lattice: Lattice, centre: int, depth: int) -> list[int]:
    """The centre and the concepts up to `depth` covers above or below it: nearest first, then by falling count."""
    parents, children = lattice.parents.values, lattice.parents.owners()
    steps = {centre: 0}
    for start, end in ((children, parents), (parents, children)):
        frontier, step = [centre], 0
        while frontier and (step := step + 1) <= depth:
            frontier = [
                concept for concept in np.unique(end[np.isin(start, frontier)]).tolist() if concept not in steps
            ]
            steps |= dict.fromkeys(frontier, step)
    return sorted(steps, key=lambda concept: (steps[concept], concept))


_STYLES = {"boxes": boxes, "textbook": textbook}
FORMATS = {".svg": "svg", ".dot": "dot", ".tex": "tikz", ".tikz": "tikz"}
MAX_CONCEPTS, MAX_LINES = 200, 600
# Beyond this many transactions, their ids are clutter. The objects of a context have names worth showing.
_MOST_NAMED_TRANSACTIONS, _MOST_NAMED_OBJECTS = 100, 10_000


class Diagram:
    """A Hasse diagram as the texts `svg`, `dot` and `tikz`. A notebook displays it as a picture."""

    def __init__(self, drawing: Drawing, style: str) -> None:
        self._drawing, self._style = drawing, _STYLES[style]

    @cached_property
    def svg(self) -> str:
        """Pointing at a concept shows all its items."""
        return str(self._style.as_svg(self._drawing))

    @cached_property
    def dot(self) -> str:
        return str(self._style.as_dot(self._drawing))

    @cached_property
    def tikz(self) -> str:
        """A `tikzpicture`, always in the textbook style."""
        return textbook.as_tikz(self._drawing)

    def save(self, path: PathLike) -> None:
        """Write a .svg file, a .dot file, or TikZ as .tex or .tikz."""
        text = getattr(self, FORMATS[checked_suffix(path, tuple(FORMATS))])
        with replacing(path) as draft:
            draft.write_bytes(text.encode())

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<rulebase.Diagram: {' '.join(self._drawing.caption)}>"


@interruptible
def diagram(
    model: Model,
    *,
    earlier: Model | None = None,
    change: Change | None = None,
    top: int | None = None,
    stable: int | None = None,
    around: Items | None = None,
    depth: int = 1,
    style: str | None = None,
) -> Diagram:
    """The model's lattice, in the `textbook` style for a formal context and else as `boxes` with counts and generators.

    With an `earlier` model, or the `change` that led to this one, the new, modified and genitor concepts are marked.
    `top` draws so many concepts of highest count, and `stable` so many of highest stability. `around` draws the
    closure of some items and the concepts up to `depth` covers above and below it; `top` then keeps the nearest.

    >>> rulebase.diagram(shop, top=3)
    <rulebase.Diagram: The top 3 of 4 concepts, by count. 4 baskets with 3 different items. Min count 1.>
    """
    if earlier is not None and change is not None:
        raise InputError("Give either an earlier model or a change, not both.")
    if style is not None and style not in _STYLES:
        raise unknown("style", style, _STYLES)
    model = model.copy()  # Another thread may update the original between two listings.
    snapshot = snapshot_of(model)
    is_context = snapshot.settings.plan.is_context
    choice = _choice(model, top, stable, around, depth)
    _check_size(len(choice.ids), MAX_CONCEPTS, "concepts")
    drawing = _drawing(snapshot, choice)
    _check_size(len(drawing.edges), MAX_LINES, "lines")
    if snapshot.n <= (_MOST_NAMED_OBJECTS if is_context else _MOST_NAMED_TRANSACTIONS):
        _name_transactions(drawing, model.transactions())
    if (change := change if earlier is None else diff(earlier, model)) is not None:
        _set_statuses(drawing, change.concepts())
    return Diagram(drawing, style or ("textbook" if is_context else "boxes"))


def _choice(model: Model, top: int | None, stable: int | None, around: Items | None, depth: int) -> Choice:
    top, depth = None if top is None else whole_number("top", top, 1), whole_number("depth", depth, 1)
    if stable is not None:
        if top is not None or around is not None:
            raise InputError(f"{spelt('stable')} cannot be combined with {spelt('top')} or {spelt('around')}.")
        return stable_concepts(model, whole_number("stable", stable, 1))
    if around is not None:
        return concepts_around(model, item_list(around), depth, top)
    return top_concepts(snapshot_of(model).lattice("concept"), top)


def _check_size(size: int, limit: int, noun: str) -> None:
    if size > limit:
        raise TooLargeError(
            f"{size:,} {noun} are too many to draw; the limit is {limit}. Draw the concepts of highest count with "
            f"{spelt('top', 30)}, the most stable with {spelt('stable', 30)}, or those near an item with "
            f"{spelt('around', 'ITEM')}."
        )


def _drawing(snapshot: Snapshot, choice: Choice) -> Drawing:
    """Edges come from the items, since concepts between two drawn ones may be missing. Ids rise from the top."""
    lattice, names = snapshot.lattice("concept"), snapshot.vocabulary.shown
    nodes, edges, item_sets = dict[int, Node](), list[Edge](), dict[int, set[Label]]()
    for id_ in choice.ids.tolist():
        items = names.gather(lattice.intents.at(id_)).to_list()
        item_sets[id_], parents = set(items), list[int]()
        for other in reversed(nodes):
            if item_sets[other] < item_sets[id_] and not any(item_sets[other] < item_sets[each] for each in parents):
                parents.append(other)
        inherited = set[Label]().union(*(item_sets[parent] for parent in parents))
        generators = range(*lattice.first_generator[id_ : id_ + 2])
        edges += [Edge(parent, id_) for parent in reversed(parents)]
        nodes[id_] = Node(
            id=id_,
            items=items,
            own_items=[item for item in items if item not in inherited],
            count=int(lattice.counts[id_]),
            generators=[names.gather(lattice.generators.at(i)).to_list() for i in generators[: boxes.MOST_GENERATORS]],
            n_generators=len(generators),
            level=max((nodes[parent].level + 1 for parent in parents), default=0),
            is_centre=id_ == choice.centre,
            stability=choice.stability[id_] if choice.stability else None,
        )
    threshold = f" {str(snapshot.settings.threshold).capitalize()}." if snapshot.min_count else ""
    return Drawing(list(nodes.values()), edges, [choice.scope, overview_of(snapshot) + threshold], noun_of(snapshot))


def _name_transactions(drawing: Drawing, transactions: pl.DataFrame) -> None:
    by_items = {tuple(node.items): node for node in drawing.nodes}
    for id_, items in transactions.select("id", "items").iter_rows():
        if node := by_items.get(tuple(items)):
            node.ids.append(id_)
    drawing.names_all = sum(len(node.ids) for node in drawing.nodes) == transactions.height


def _set_statuses(drawing: Drawing, changed: pl.DataFrame) -> None:
    by_items = {tuple(map(str, node.items)): node for node in drawing.nodes}
    drawn = pl.DataFrame({"items": list(map(list, by_items))}, schema={"items": pl.List(pl.String)})
    for row in changed.cast(drawn.schema).join(drawn, on="items").iter_rows(named=True):
        node = by_items[tuple(row["items"])]
        if row["status"] == "removed" or row["count"] != node.count:
            raise InputError("This change did not lead to the model as it is now. Give an earlier model instead.")
        node.statuses = [row["status"]]
        if row["status"] == "modified":
            node.count_before = row["count_before"]
            node.statuses += ["genitor"] if row["is_genitor"] else []
    if n_gone := (changed["status"] == "removed").sum():
        drawing.caption.append(f"Not drawn: {counted(int(n_gone), 'concept')} that went away.")
