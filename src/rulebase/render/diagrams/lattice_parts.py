"""Which concepts a view shows: the top of the lattice, or the neighbourhood of one concept."""

import polars as pl

from rulebase._core.errors import InputError, unknown
from rulebase.api.model import Model
from rulebase.data.items import Label
from rulebase.render.terminal.words import counted
from rulebase.render.wording import visible


def occurring(model: Model) -> Model:
    """The model without a bottom that no transaction holds, whose generators can be far too many to list."""
    if model.min_count == 0:
        model = model.copy()
        model.set_threshold(min_count=1)
    return model


def all_concepts(model: Model) -> pl.DataFrame:
    """As `model.concepts()`, but a concept of count 0 lists no generators."""
    concepts = occurring(model).concepts()
    if concepts.height == model.n_concepts:
        return concepts
    bottom = model.concepts(generators=False).tail(1)
    return pl.concat([concepts, bottom.with_columns(generators=pl.lit([], concepts["generators"].dtype))])


def covers_among(covers: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    return covers.filter(pl.col("parent").is_in(ids.implode()), pl.col("child").is_in(ids.implode()))


def concept_of(model: Model, concepts: pl.DataFrame, items: list[Label]) -> int:
    """The id of the closure of these items."""
    vocabulary = model.items()
    known = {str(name): None for column in ("item", "label") for name in vocabulary[column]}
    for item in items:
        if str(item) not in known:
            raise unknown("item", item, known)
    count, closure = model.count(items), model.closure(items)
    for id_, intent in concepts.filter(pl.col("count") == count).select("id", "items").iter_rows():
        if intent == closure:
            return int(id_)
    raise InputError(
        f"There is no concept around {{{', '.join(map(visible, items))}}}: it is in {counted(count, 'transaction')}, "
        f"and the model's min count is {model.min_count:,}. Give fewer items, or mine with a lower threshold."
    )


def neighbourhood(covers: pl.DataFrame, centre: int, depth: int) -> list[int]:
    """The centre and the concepts up to `depth` covers above or below it: nearest first, then by falling count."""
    steps = {centre: 0}
    for start, end in (("child", "parent"), ("parent", "child")):
        frontier, step = [centre], 0
        while frontier and (step := step + 1) <= depth:
            reached = covers.filter(pl.col(start).is_in(frontier))[end].unique()
            frontier = [concept for concept in reached if concept not in steps]
            steps |= dict.fromkeys(frontier, step)
    return sorted(steps, key=lambda concept: (steps[concept], concept))
