"""Hasse diagrams of a lattice, of its top, or of the neighbourhood of a concept."""

import html
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import polars as pl

from rulebase._core.errors import InputError, TooLargeError
from rulebase.api.change import Change
from rulebase.api.make import diff
from rulebase.api.model import Model
from rulebase.data.items import Label
from rulebase.data.thresholds import whole_number
from rulebase.render.diagrams.dot import Node, hasse_dot
from rulebase.render.diagrams.lattice_parts import all_concepts, concept_of, covers_among, neighbourhood
from rulebase.render.diagrams.layout import laid_out
from rulebase.render.terminal.words import counted
from rulebase.render.wording import visible
from rulebase.rules.listing import Items, item_list
from rulebase.state.storage.files import PathLike, replacing

MAX_CONCEPTS, MAX_COVERS = 200, 600
# Beyond this many transactions, their ids are clutter.
_MOST_NAMED_TRANSACTIONS = 100


class Diagram:
    """A Hasse diagram. `dot` is its source, and `svg` the picture, which a notebook displays."""

    def __init__(self, nodes: list[Node], covers: list[tuple[int, int]], caption: list[str]) -> None:
        self.dot = hasse_dot(nodes, covers, caption)
        self._items, self._caption = {node.id: node.items for node in nodes}, caption

    @cached_property
    def svg(self) -> str:
        """Pointing at a concept shows all its items."""

        def tooltip(found: re.Match[str]) -> str:
            names = ", ".join(map(visible, self._items[int(found[1])]))
            return f"<title>{html.escape(names) or 'no items'}</title>"

        # Graphviz titles each shape with its identifier.
        picture = re.sub(r"<title>(lattice|c\d+&#45;&gt;c\d+)</title>\n", "", laid_out(self.dot))
        return re.sub(r"<title>c(\d+)</title>", tooltip, picture)

    def save(self, path: PathLike) -> None:
        """Write a .svg or a .dot file."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".dot"):
            raise InputError(f"Cannot write a diagram to {path}: the name must end in .svg or .dot.")
        text = self.svg if suffix == ".svg" else self.dot
        with replacing(path) as draft:
            draft.write_bytes(text.encode())

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<rulebase.Diagram: {' '.join(self._caption)}>"


def diagram(
    model: Model,
    *,
    earlier: Model | None = None,
    change: Change | None = None,
    top: int | None = None,
    around: Items | None = None,
    depth: int = 1,
) -> Diagram:
    """The model's lattice with reduced labels, counts and generators.

    With an `earlier` model, or the `change` that led to this one, the new, modified and genitor concepts are marked.
    `top` draws so many concepts of highest count. `around` draws the closure of some items and the concepts up to
    `depth` covers above and below it; `top` then keeps the nearest of those.
    """
    top, depth = None if top is None else whole_number("top", top, 1), whole_number("depth", depth, 1)
    if earlier is not None and change is not None:
        raise InputError("Give either an earlier model or a change, not both.")
    model = model.copy()  # Another thread may update the original between two listings.
    concepts, covers = all_concepts(model), model.covers()
    centre = None if around is None else concept_of(model, concepts, item_list(around))
    candidates = concepts if centre is None else concepts[neighbourhood(covers, centre, depth)]
    drawn = (candidates if top is None else candidates.head(top)).sort("id")
    covers = covers_among(covers, drawn["id"])
    _check_size(drawn, covers)
    nodes = _nodes(model, drawn, covers, centre)
    caption = [_scope(drawn.height, candidates.height, concepts.height, None if centre is None else depth)]
    caption.append(f"{counted(model.n_transactions, 'transaction')}, {model.info()['threshold']}.")
    if (change := change if earlier is None else diff(earlier, model)) is not None:
        changed = change.concepts()
        _mark(nodes, drawn, changed)
        if n_gone := (changed["status"] == "removed").sum():
            caption.append(f"Not drawn: {counted(int(n_gone), 'concept')} that went away.")
    return Diagram(nodes, covers.rows(), caption)


def _check_size(drawn: pl.DataFrame, covers: pl.DataFrame) -> None:
    if drawn.height > MAX_CONCEPTS or covers.height > MAX_COVERS:
        raise TooLargeError(
            f"{drawn.height:,} concepts and {covers.height:,} covers are too many to draw; the limits are "
            f"{MAX_CONCEPTS} and {MAX_COVERS}. Use --top N for the N concepts of highest count, --around ITEM for "
            "the neighbourhood of one concept, or both (in Python, top= and around=). --top 30 would fit."
        )


def _scope(n_drawn: int, n_candidates: int, n_concepts: int, depth: int | None) -> str:
    if not n_concepts:
        return "The model has no concepts."
    if n_drawn == n_concepts:
        return f"The whole lattice: {counted(n_concepts, 'concept')}."
    if depth is None:
        return f"The top {n_drawn:,} of {n_concepts:,} concepts, by count."
    part = f"{n_drawn:,} of the {n_candidates:,}" if n_drawn < n_candidates else f"The {n_drawn:,}"
    return f"{part} concepts within {counted(depth, 'step')} of the outlined one; the lattice has {n_concepts:,}."


def _nodes(model: Model, drawn: pl.DataFrame, covers: pl.DataFrame, centre: int | None) -> list[Node]:
    """A parent has a higher count than its child, and so comes before it."""
    parents_of, ids_of, nodes = defaultdict(list), _ids_by_items(model), dict[int, Node]()
    for parent, child in covers.iter_rows():
        parents_of[child].append(parent)
    for id_, items, count, generators in drawn.select("id", "items", "count", "generators").iter_rows():
        parents = [nodes[parent] for parent in parents_of[id_]]
        inherited = {item for parent in parents for item in parent.items}
        own_items = [item for item in items if item not in inherited]
        level = max((parent.level + 1 for parent in parents), default=0)
        nodes[id_] = Node(id_, items, own_items, count, generators, ids_of[tuple(items)], level, id_ == centre)
    return list(nodes.values())


def _ids_by_items(model: Model) -> defaultdict[tuple[Label, ...], list[Label]]:
    ids = defaultdict[tuple[Label, ...], list[Label]](list)
    if model.n_transactions <= _MOST_NAMED_TRANSACTIONS:
        for id_, items in model.transactions().iter_rows():
            ids[tuple(items)].append(id_)
    return ids


def _mark(nodes: list[Node], drawn: pl.DataFrame, changed: pl.DataFrame) -> None:
    as_text = pl.col("items").cast(pl.List(pl.String))
    by_id = {node.id: node for node in nodes}
    for row in changed.with_columns(as_text).join(drawn.select("id", as_text), on="items").iter_rows(named=True):
        node = by_id[row["id"]]
        if row["status"] == "removed" or row["count"] != node.count:
            raise InputError("This change did not lead to the model as it is now. Give an earlier model instead.")
        node.marks = [row["status"]]
        if row["status"] == "modified":
            node.count_before = row["count_before"]
            node.marks += ["genitor"] if row["is_genitor"] else []
