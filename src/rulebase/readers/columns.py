"""Which columns of a table hold the items, and in which layout."""

from dataclasses import replace
from typing import NamedTuple

from rulebase.errors import InputError
from rulebase.readers import clues
from rulebase.readers.bins import parse_bins
from rulebase.readers.conditions import conditions_of
from rulebase.readers.header import named_columns
from rulebase.readers.recipe import Recipe, flag
from rulebase.readers.table import Table, listing
from rulebase.readers.values import are_flags


class Choice(NamedTuple):
    """`items` maps the table's item columns to their names in the model, which may differ in case."""

    items: dict[str, str]
    row_labels: list[str]


def choose_columns(table: Table, recipe: Recipe) -> tuple[Choice, Recipe]:
    for name in named_columns(recipe):
        table.find(name)
    if recipe.layout is None and (recipe.item or recipe.bins):
        holds_lists = (
            recipe.item
            and not recipe.transaction
            and (recipe.item_separator or table.is_list(table.find(recipe.item)))
        )
        recipe = replace(
            recipe, layout="baskets" if holds_lists else "lines" if recipe.item else "categorical"
        )
    if recipe.layout == "lines":
        _check_options(table, recipe)
        return Choice({table.find(str(recipe.item)): "item"}, []), recipe
    if (
        recipe.seen_columns
        and recipe.layout != "baskets"
        and not (
            table.in_memory
            and recipe.layout == "one-hot"
            and not recipe.columns
            and _all_flags(table, recipe)
        )
    ):
        _check_options(table, recipe)
        return _as_before(table, recipe), recipe
    names, labels = _candidates(table, recipe)
    if recipe.layout is None:
        recipe = replace(recipe, layout=_guess_layout(table, names, labels, recipe))
    _check_options(table, recipe)
    if not recipe.columns:
        names = _without_filters(table, names, recipe)
        if recipe.layout == "baskets":
            names = _basket_columns(table, names, recipe)
    if not names:
        raise InputError(f"No column is left to hold items. The columns are: {listing(table.names)}.")
    if not recipe.is_settled or not (recipe.seen_columns or recipe.layout == "baskets"):
        is_bare = table.from_grid and recipe.layout == "baskets" and table.is_list(names[-1])
        recipe = replace(recipe, seen_columns=() if is_bare else tuple(names), seen_row_labels=tuple(labels))
    return Choice({name: name for name in names}, labels), recipe


def _unclaimed(table: Table, recipe: Recipe) -> list[str]:
    claimed = {table.find(name) for name in (*recipe.transaction, recipe.time) if name}
    return [name for name in table.names if name not in claimed]


def _sample(table: Table, names: list[str], recipe: Recipe) -> clues.Columns:
    return {name: ["" if cell in recipe.missing else cell for cell in table.sample(name)] for name in names}


def _all_flags(table: Table, recipe: Recipe) -> bool:
    """An encoder makes columns for just the items of its batch, so a frame of flags may have any."""
    return all(map(are_flags, _sample(table, _unclaimed(table, recipe), recipe).values()))


def _candidates(table: Table, recipe: Recipe) -> tuple[list[str], list[str]]:
    """The columns that may hold items, and those that only label the rows."""
    if chosen := recipe.columns or ([recipe.item] if recipe.item else []):
        return list(dict.fromkeys(map(table.find, chosen))), []
    names = _unclaimed(table, recipe)
    binned = {table.find(name) for name in parse_bins(recipe.bins) if name}
    single = [name for name in names if not table.is_list(name)]
    if len(single) < len(names):
        labels = [name for name in single if not name.isdecimal() or not table.from_grid]
    elif recipe.is_settled and recipe.seen_columns:
        labels = [
            name
            for name in single
            if clues.is_unnamed(name) or name in map(table.get, recipe.seen_row_labels)
        ]
    else:
        labels = [
            name
            for name in clues.row_labels(_sample(table, single, recipe), recipe.layout)
            if name not in binned
        ]
    return [name for name in names if name not in labels], labels


def _guess_layout(table: Table, names: list[str], labels: list[str], recipe: Recipe) -> str:
    lists = [name for name in names if table.is_list(name)]
    if len(lists) > 1 and not recipe.columns:
        raise InputError(f"Several columns hold lists: {listing(lists)}. Choose with --columns.")
    if lists or recipe.item_separator or not names:
        return "baskets"
    if recipe.transaction and table.head.select(map(table.find, recipe.transaction)).is_duplicated().any():
        return "lines"
    filters = set() if recipe.columns else {table.find(each.column) for each in conditions_of(recipe)}
    others = [name for name in names if name not in filters] or names
    try:
        return clues.layout_of(_sample(table, others, recipe), recipe)
    except InputError as error:
        if "The columns are" in str(error) or len(others) == len(table.names):
            raise
        raise InputError(f"{error} The columns are: {listing(table.names)}.") from None


def _without_filters(table: Table, names: list[str], recipe: Recipe) -> list[str]:
    """A column that `where` tests holds items only if it fits the layout."""
    filters = {table.find(condition.column) for condition in conditions_of(recipe)}
    if recipe.layout == "categorical":
        return names
    return [
        name
        for name in names
        if name not in filters or (recipe.layout != "baskets" and are_flags(table.sample(name)))
    ]


def _basket_columns(table: Table, names: list[str], recipe: Recipe) -> list[str]:
    """Baskets may get longer from file to file, but may not move to other columns."""
    before = [name for name in map(table.get, recipe.seen_columns) if name in names]
    if table.is_list(names[-1]) if names else True:
        return before if before and not table.from_grid else names
    if (
        recipe.is_settled
        and not before
        and not clues.are_places(names)
        and not (len(names) == 1 and not recipe.seen_columns)
    ):
        expected = (
            f"the columns {listing(recipe.seen_columns)}" if recipe.seen_columns else "one basket a line"
        )
        raise InputError(
            f"The earlier data had {expected}, but the columns here are: {listing(table.names)}. "
            "If they hold baskets, name them with --columns."
        )
    return names


def _as_before(table: Table, recipe: Recipe) -> Choice:
    spelling = {found: name for name in recipe.seen_columns if (found := table.get(name)) is not None}
    if recipe.columns:
        return Choice({name: spelling.get(name, name) for name in map(table.find, recipe.columns)}, [])
    lacking = [name for name in recipe.seen_columns if table.get(name) is None]
    expected = {*spelling, *map(table.get, (*recipe.seen_row_labels, *named_columns(recipe)))}
    new = [name for name in table.names if name not in expected and not clues.is_unnamed(name)]
    if lacking or new:
        faults = [
            f"{what}: {listing(names)}." for what, names in (("Missing", lacking), ("New", new)) if names
        ]
        raise InputError(
            f"The columns differ from those of the earlier data. {' '.join(faults)} "
            "To read it all the same, name the item columns with --columns."
        )
    return Choice(spelling, [name for name in _unclaimed(table, recipe) if name not in spelling])


def _check_options(table: Table, recipe: Recipe) -> None:
    if recipe.layout == "lines":
        if lacking := [flag(option) for option in ("transaction", "item") if not getattr(recipe, option)]:
            raise InputError(
                f"One line per item needs {' and '.join(lacking)} too. The columns are: {listing(table.names)}."
            )
    fitting = {
        "item": ("lines", "baskets"),
        "item_separator": ("lines", "baskets"),
        "name": ("lines",),
        "bins": ("categorical",),
        "columns": ("baskets", "one-hot", "categorical", "context"),
    }
    for option, layouts in fitting.items():
        if getattr(recipe, option) and recipe.layout not in layouts:
            raise InputError(
                f"{flag(option)} goes with --layout {' or '.join(layouts)}, not {recipe.layout}."
            )
