"""Where a grid's header is, if it has one, and the table that follows from that."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from rulebase._core.errors import InputError
from rulebase.readers import clues
from rulebase.readers.bins import parse_bins
from rulebase.readers.conditions import conditions_of
from rulebase.readers.recipe import Recipe
from rulebase.readers.table import Grid, Row, Table, fold, listing
from rulebase.readers.values import are_flags

_MOST_TITLE_ROWS = 30
# The column that holds the rest of each line of a basket file.
ITEMS = "items"


class _Start(NamedTuple):
    row: int
    is_header: bool


def named_columns(recipe: Recipe) -> list[str]:
    """The columns that the options name."""
    conditions = (condition.column for condition in conditions_of(recipe))
    names = (*recipe.transaction, recipe.item, recipe.name, recipe.time, *recipe.columns, *conditions)
    return [name for name in (*names, *parse_bins(recipe.bins)) if name]


def known_columns(recipe: Recipe) -> list[str]:
    return [*named_columns(recipe), *recipe.seen_columns]


def as_table(grid: Grid, recipe: Recipe) -> tuple[Table, Recipe]:
    """The grid's table, and the recipe with what its first rows have settled."""
    if not any(map(any, grid.sample)):
        raise InputError("The file is empty: it holds only separators.")
    recipe = replace(recipe, seen_separator=recipe.seen_separator or grid.separator)
    start = _find_start(grid.sample, recipe)
    if start.is_header:
        return _with_header(grid, start.row, recipe), recipe
    if recipe.layout is not None and not recipe.is_settled:
        recipe = replace(recipe, header=False)
    if recipe.layout is None and recipe.item is None and not recipe.bins:
        if not named_columns(recipe):
            clues.check_baskets([row for row in grid.sample[start.row :] if any(row)])
        recipe = replace(recipe, layout="baskets")
    if recipe.layout == "baskets":
        return _basket_table(grid, start.row, recipe)
    width = max(map(clues.width, grid.sample[start.row :]), default=0)
    width = max(width, len(recipe.seen_columns), *map(len, grid.sample[start.row : start.row + 1]))
    return _table(grid, start.row, [str(position + 1) for position in range(width)]), recipe


def _find_start(sample: list[Row], recipe: Recipe) -> _Start:
    known = known_columns(recipe)
    by_name = recipe.header is not False and not all(name.isdecimal() for name in known)
    if by_name and (at := _row_naming(sample, known)) is not None:
        return _Start(at, True)
    filled = [at for at, row in enumerate(sample) if at >= (recipe.skip_rows or 0) and any(row)]
    if recipe.skip_rows is None:
        filled = [at for at in filled[:_MOST_TITLE_ROWS] if not _is_comment(sample[at])] + filled[_MOST_TITLE_ROWS:]
    if not filled:
        return _Start(max(len(sample), recipe.skip_rows or 0), False)
    rows = [["" if cell in recipe.missing else cell for cell in sample[at]] for at in filled]
    if recipe.header is False:
        return _Start(filled[0], False)
    first = _below_title(rows) if recipe.skip_rows is None else 0
    if recipe.header or _has_header(rows[first:], recipe, by_name):
        return _Start(filled[first], True)
    # A header is as short as a title if it is just `Items`, or has no heading above the row names.
    if first and (clues.heads_flags(rows[first - 1 :]) or clues.reads_like_header(rows[first - 1 :])):
        return _Start(filled[first - 1], True)
    if recipe.skip_rows is None and recipe.layout in (None, "baskets") and (recipe.is_settled or not recipe.layout):
        _refuse_title(sample, filled)
    return _Start(filled[0], False)


def _has_header(rows: list[Row], recipe: Recipe, by_name: bool) -> bool:
    if recipe.layout == "baskets":
        if recipe.is_settled and not recipe.seen_columns and clues.is_plainly_a_table(rows):
            raise InputError(
                f"This looks like a table with the columns {listing(rows[0])}, but the earlier data had one "
                "basket a line. If these are baskets too, pass --no-header."
            )
        return bool(named_columns(recipe) and by_name) or clues.reads_like_header(rows)
    if by_name:
        # So that the message about a missing column can list those that there are.
        return True
    if recipe.layout in ("one-hot", "context"):
        return not are_flags(rows[0][1:] or rows[0])
    if recipe.layout == "categorical" or recipe.bins:
        return not clues.is_like_the_rest(rows)
    return clues.has_header(rows)


def _row_naming(sample: list[Row], known: list[str]) -> int | None:
    wanted = set(map(fold, known))
    scores = [len(wanted.intersection(map(fold, row))) for row in sample[:_MOST_TITLE_ROWS]]
    return scores.index(max(scores)) if max(scores) else None


def _is_comment(row: Row) -> bool:
    return bool(row) and (row[0].startswith(("# ", "// ")) or (row[0] == "#" and not any(row[1:])))


def _below_title(rows: list[Row]) -> int:
    """The first row that is about as full as a header would be."""
    sizes = [sum(map(bool, row)) for row in rows]
    usual = Counter(sizes).most_common(1)[0][0] if len(set(sizes)) < len(sizes) else max(sizes)
    least = max(min(usual, 3), min(max(sizes), 2))
    first = next(at for at, size in enumerate(sizes) if size >= least)
    # What recurs is data, not a title.
    later = {cell for row in rows[first:] for cell in row if cell}
    return first if first < _MOST_TITLE_ROWS and not any(later.intersection(row) for row in rows[:first]) else 0


def _refuse_title(sample: list[Row], filled: list[int]) -> None:
    """Above baskets, a title is told from a basket only by the one blank line below it."""
    gaps = [at for at in range(1, len(filled)) if filled[at] > filled[at - 1] + 1]
    if len(gaps) != 1 or gaps[0] > 3 or len(filled) - gaps[0] < 3:
        return
    above, below = ([sample[at] for at in part] for part in (filled[: gaps[0]], filled[gaps[0] :]))
    title = " ".join(filter(None, above[0]))
    later = {cell for row in below for cell in row if cell}
    if re.search(r"[^\W\d] .* |[^\W\d] \d|^[A-Z]\w+ \w|:", title) and not any(map(later.intersection, above)):
        raise InputError(
            f"{title!r:.60} may be a title or a basket. Pass --skip-rows {filled[gaps[0]]} for a title, or "
            "--skip-rows 0 for a basket."
        )


def _with_header(grid: Grid, at: int, recipe: Recipe) -> Table:
    header, body = grid.sample[at], grid.sample[at + 1 :]
    lengths = {len(row) for row in body if any(row)}
    if (
        lengths == {len(header) + 1}
        and clues.are_distinct([row[0] for row in body if any(row)])
        and any(row[-1] for row in body if row)
    ):
        header = ["", *header]  # R writes no heading above its row names.
    if recipe.layout in (None, "baskets") and recipe.item is None and clues.heads_a_list(header, body):
        return _ragged_table(grid, at + 1, header[: clues.width(header)])
    repeated = [name for name, count in Counter(filter(None, header)).items() if count > 1]
    chosen = set(map(fold, named_columns(recipe)))
    if clash := [name for name in repeated if fold(name) in chosen or not (recipe.item or recipe.columns)]:
        raise InputError(f"Two columns are called {clash[0]!r}. Rename one, or pass --no-header if it is data.")
    names = [name if name and name not in repeated else f"Unnamed: {at}" for at, name in enumerate(header)]
    return _table(grid, at + 1, names)


def _table(grid: Grid, start: int, names: list[str]) -> Table:
    position = {name: at for at, name in enumerate(names)}

    def load(wanted: list[str]) -> pl.DataFrame:
        columns = grid.columns(start, len(names), [position[name] for name in wanted])
        frame = pl.DataFrame(dict(zip(wanted, columns, strict=True)))
        # Files that were joined end to end repeat their header.
        repeats = [frame.get_column(name).eq_missing(name) for name in wanted if not clues.is_unnamed(name)]
        is_header = pl.select(pl.all_horizontal(repeats)).to_series() if len(repeats) > 1 else None
        return frame.filter(~is_header) if is_header is not None and is_header.any() else frame

    def peek() -> pl.DataFrame:
        rows = [row for row in grid.sample[start:] if any(row) and row != names]
        columns = {name: [row[at] if at < len(row) else "" for row in rows] for name, at in position.items()}
        return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))

    return Table(grid.kind, list(position), load, peek, from_grid=True)


def _basket_table(grid: Grid, start: int, recipe: Recipe) -> tuple[Table, Recipe]:
    """Baskets without a header. Options name their first cells by number."""
    rows = [row for row in grid.sample[start:] if any(row)]
    n_named = max((int(name) for name in named_columns(recipe) if name.isdecimal()), default=0)
    n_named = min(n_named, max(map(len, rows), default=1000))
    if not n_named and clues.starts_with_row_labels(rows, grid.separator, recipe):
        table = _ragged_table(grid, start, ["Unnamed: 0", ITEMS])
    else:
        table = _ragged_table(grid, start, [*(str(position + 1) for position in range(n_named)), ITEMS])
    if recipe.item_separator is None and not recipe.is_settled and recipe.header is None:
        recipe = replace(recipe, item_separator=clues.joining_mark(rows))
    return replace(table, has_header=False), recipe


def _ragged_table(grid: Grid, start: int, names: list[str]) -> Table:
    """A table whose last column holds the rest of each row."""
    *single, rest = names
    rows = (grid.rows() if single else grid.baskets()).slice(start)
    columns = {name: rows.list.get(at, null_on_oob=True) for at, name in enumerate(single)}
    frame = pl.DataFrame({**columns, rest: rows.list.slice(len(single)) if single else rows})
    return replace(Table.of(grid.kind, frame), from_grid=True)
