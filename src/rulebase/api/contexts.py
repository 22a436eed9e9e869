"""Smaller contexts with the same lattice."""

from typing import NamedTuple

import polars as pl

from rulebase.analysis.contexts.reduction import simplified
from rulebase.api.make import mine_context
from rulebase.api.model import Model
from rulebase.data.transactions import Transactions
from rulebase.state.interrupts import interruptible


class Reduction(NamedTuple):
    """The smaller context as a `model` at count 0, and what was `removed` from it.

    `removed` has the `kind` (object or attribute), the `name`, and the `status`: `merged` into an equal one, or
    `dropped` as the intersection of others. `follows_from` names those, which all stay.
    """

    model: Model
    removed: pl.DataFrame


@interruptible
def clarify(model: Model) -> Reduction:
    """Merge objects with the same attributes, and attributes of the same objects, into the first of them.

    >>> model = rulebase.mine([["a", "b"], ["a", "b"], ["c"]], min_count=0)
    >>> rulebase.clarify(model).removed.rows()
    [('object', '1', 'merged', ['0']), ('attribute', 'b', 'merged', ['a'])]
    """
    return _simplified(model, reduce=False)


@interruptible
def reduce(model: Model) -> Reduction:
    """Clarify, and drop the objects and attributes that are intersections of others.

    >>> model = rulebase.mine([["a", "b"], ["a", "c"], ["a"], ["d"]], min_count=0)
    >>> rulebase.reduce(model).removed.rows()
    [('object', '2', 'dropped', ['0', '1'])]
    """
    return _simplified(model, reduce=True)


def _simplified(model: Model, reduce: bool) -> Reduction:
    objects, attributes = model.transactions(), model.items()["item"]
    # As a last row, the attributes that no object has get their codes too.
    coded = Transactions.from_lists(pl.concat([objects["items"], attributes.implode()]))
    context, removed = simplified(coded.between(0, objects.height).with_columns(id=objects["id"]), reduce)
    return Reduction(mine_context(context, model.max_size), removed)
