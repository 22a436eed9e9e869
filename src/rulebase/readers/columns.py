"""Which columns of a table hold the items, and in which layout."""

from dataclasses import replace
from typing import NamedTuple

from rulebase._core.errors import InputError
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
    """The table's item columns, and the recipe with its layout and these columns."""
    if not table.names:
        raise InputError("The table has no columns.")
    if patterns := [name for name in table.names if name.startswith("^") and name.endswith("$")]:
        raise InputError(f"Polars takes the column name {patterns[0]!r} for a pattern. Rename the column.")
    for name in named_columns(recipe):
        table.find(name)
    recipe = replace(recipe, layout=recipe.layout or _implied_layout(table, recipe))
    if recipe.layout == "lines":
        _check_options(table, recipe)
        return Choice({table.find(str(recipe.item)): "item"}, []), recipe
    if recipe.seen_columns and recipe.layout != "baskets" and not _is_encoded_batch(table, recipe):
        _check_options(table, recipe)
        return _as_before(table, recipe), recipe
    return _afresh(table, recipe)


def _implied_layout(table: Table, recipe: Recipe) -> str | None:
    if recipe.item is None:
        return "categorical" if recipe.bins else None
    holds_baskets = recipe.item_separator or table.is_list(table.find(recipe.item))
    return "baskets" if holds_baskets and not recipe.transaction else "lines"


def _afresh(table: Table, recipe: Recipe) -> tuple[Choice, Recipe]:
    names, labels = _candidates(table, recipe)
    guessed = recipe.layout is None
    if guessed:
        recipe = replace(recipe, layout=_guess_layout(table, names, recipe))
    _check_options(table, recipe)
    if not recipe.columns:
        names = _without_filters(table, names, recipe)
    if not names:
        raise InputError(f"No column is left to hold items. The columns are: {listing(table.names)}.")
    if recipe.layout == "baskets" and not (recipe.columns or recipe.item):
        _check_basket_columns(table, names, recipe)
    if guessed and recipe.layout == "baskets" and len(names) == 1 and recipe.item_separator is None:
        cells = [[cell] for cell in table.sample(names[0])]
        recipe = replace(recipe, item_separator=clues.joining_mark(cells))
    if not recipe.is_settled or not (recipe.seen_columns or recipe.layout == "baskets"):
        seen = tuple(names) if table.has_header else ()
        recipe = replace(recipe, seen_columns=seen, seen_row_labels=tuple(labels))
    return Choice({name: name for name in names}, labels), recipe


def _unclaimed(table: Table, recipe: Recipe) -> list[str]:
    claimed = {table.find(name) for name in (*recipe.transaction, recipe.time) if name}
    return [name for name in table.names if name not in claimed]


def _sample(table: Table, names: list[str], recipe: Recipe) -> clues.Columns:
    return {name: ["" if cell in recipe.missing else cell for cell in table.sample(name)] for name in names}


def _is_encoded_batch(table: Table, recipe: Recipe) -> bool:
    """An encoder makes columns for just the items of its batch, so a frame of flags may have any."""
    if not table.in_memory or recipe.layout != "one-hot" or recipe.columns:
        return False
    return all(map(are_flags, _sample(table, _unclaimed(table, recipe), recipe).values()))


def _candidates(table: Table, recipe: Recipe) -> tuple[list[str], list[str]]:
    """The columns that may hold items, and those that only label the rows."""
    if chosen := recipe.columns or ([recipe.item] if recipe.item else []):
        return list(dict.fromkeys(map(table.find, chosen))), []
    names = _unclaimed(table, recipe)
    single = [name for name in names if not table.is_list(name)]
    if len(single) < len(names):
        labels = [name for name in single if table.has_header or not name.isdecimal()]
        if table.from_grid and table.has_header and clues.are_places(names):
            labels = []
    elif recipe.seen_columns:
        before = set(map(table.get, recipe.seen_row_labels))
        labels = [name for name in single if name in before or name == "Unnamed: 0"]
    else:
        binned = set(map(table.get, parse_bins(recipe.bins)))
        labels = clues.row_labels(_sample(table, single, recipe), recipe.layout)
        labels = [name for name in labels if name not in binned]
    return [name for name in names if name not in labels], labels


def _guess_layout(table: Table, names: list[str], recipe: Recipe) -> str:
    lists = [name for name in names if table.is_list(name)]
    if len(lists) > 1 and not recipe.columns:
        raise InputError(f"Several columns hold lists: {listing(lists)}. Choose with --columns.")
    if lists or recipe.item_separator or not names:
        return "baskets"
    if recipe.transaction:
        keys = list(zip(*(table.sample(table.find(name)) for name in recipe.transaction), strict=True))
        if len(set(keys)) < len(keys):
            return "lines"
    elif not recipe.columns and any(map(clues.is_key, table.names)) and any(map(clues.is_one_item, names)):
        # The keys of the first rows may all differ, and still recur further down.
        names = _unclaimed(table, recipe)
    filters = set() if recipe.columns else {table.find(each.column) for each in conditions_of(recipe)}
    others = [name for name in names if name not in filters] or names
    return clues.layout_of(_sample(table, others, recipe), recipe)


def _without_filters(table: Table, names: list[str], recipe: Recipe) -> list[str]:
    """A column that `where` tests holds items only if it fits the layout."""
    filters = {table.find(condition.column) for condition in conditions_of(recipe)}
    if recipe.layout == "categorical":
        return names
    return [
        name for name in names if name not in filters or (recipe.layout != "baskets" and are_flags(table.sample(name)))
    ]


def _check_basket_columns(table: Table, names: list[str], recipe: Recipe) -> None:
    """Baskets may get longer from file to file, but may not move to other columns."""
    as_before = any(table.get(name) in names for name in recipe.seen_columns)
    if not recipe.is_settled or as_before or table.is_list(names[-1]) or clues.are_places(names):
        return
    expected = f"the columns {listing(recipe.seen_columns)}" if recipe.seen_columns else "one basket a line"
    raise InputError(
        f"The earlier data had {expected}, but the columns here are: {listing(table.names)}. "
        "If they hold baskets, name them with --columns."
    )


def _as_before(table: Table, recipe: Recipe) -> Choice:
    spelling = {found: name for name in recipe.seen_columns if (found := table.get(name)) is not None}
    if recipe.columns:
        return Choice({name: spelling.get(name, name) for name in map(table.find, recipe.columns)}, [])
    lacking = [name for name in recipe.seen_columns if table.get(name) is None]
    expected = {*spelling, *map(table.get, (*recipe.seen_row_labels, *named_columns(recipe)))}
    new = [name for name in table.names if name not in expected and not clues.is_unnamed(name)]
    if lacking or new:
        faults = [f"{what}: {listing(names)}." for what, names in (("Missing", lacking), ("New", new)) if names]
        raise InputError(
            f"The columns differ from those of the earlier data. {' '.join(faults)} "
            "To read it all the same, name the item columns with --columns."
        )
    return Choice(spelling, [name for name in _unclaimed(table, recipe) if name not in spelling])


def _check_options(table: Table, recipe: Recipe) -> None:
    lacking = " and ".join(flag(option) for option in ("transaction", "item") if not getattr(recipe, option))
    if recipe.layout == "lines" and lacking:
        raise InputError(f"One line per item needs {lacking} too. The columns are: {listing(table.names)}.")
    fitting = {
        "item": ("lines", "baskets"),
        "item_separator": ("lines", "baskets"),
        "name": ("lines",),
        "bins": ("categorical",),
        "columns": ("baskets", "one-hot", "categorical", "context"),
    }
    for option, layouts in fitting.items():
        if getattr(recipe, option) and recipe.layout not in layouts:
            raise InputError(f"{flag(option)} goes with --layout {' or '.join(layouts)}, not {recipe.layout}.")
