"""From a table to the cells that a layout reads: trimmed, with missing values as nulls, and filtered."""

from dataclasses import dataclass, replace

import polars as pl

from rulebase._core.arrays import Indices
from rulebase._core.errors import InputError, notices
from rulebase.data.transactions import Transactions
from rulebase.readers.columns import Choice
from rulebase.readers.conditions import conditions_of
from rulebase.readers.recipe import Recipe
from rulebase.readers.table import Table, listing
from rulebase.readers.times import as_times
from rulebase.readers.values import as_text, whole_if_possible

# Polars reads a large file itself, so what `File` takes out of text is trimmed here too.
_BLANKS = " \t\r\n\xa0\u202f\u3000\ufeff\0\x1a"


@dataclass(frozen=True)
class Prepared:
    """The columns of the rows that count, by their role."""

    source: str
    table: Table
    items: pl.DataFrame
    keys: pl.DataFrame | None
    times: pl.Series | None
    names: pl.Series | None
    has_row_labels: bool

    def identified(
        self, transactions: Transactions, recipe: Recipe, rows: Indices | None = None
    ) -> tuple[Transactions, Recipe]:
        """The transactions with the ids and times of the rows where they start; by default, of every row."""
        if self.keys is not None:
            transactions = replace(transactions, ids=_ids(self.keys if rows is None else self.keys[rows]))
        if self.times is not None:
            times, time_format = as_times(self.times if rows is None else self.times[rows], recipe.time_format)
            if times.has_nulls():
                raise InputError(
                    f"Column {self.times.name!r} has no date for {times.null_count():,} of the transactions. "
                    f"Leave them out with --where '{self.times.name} != \"\"'."
                )
            transactions, recipe = (
                replace(transactions, times=times.alias("")),
                replace(recipe, time_format=time_format),
            )
        return transactions, recipe


def prepare(table: Table, choice: Choice, recipe: Recipe, source: str) -> Prepared:
    keys = list(dict.fromkeys(map(table.find, recipe.transaction)))
    time, name = (table.find(each) if each else None for each in (recipe.time, recipe.name))
    conditions = [(table.find(each.column), each) for each in conditions_of(recipe)]
    # A row number shows that a row without items is no blank line.
    labels = choice.row_labels if table.from_grid else []
    wanted = [
        *choice.items,
        *keys,
        *filter(None, (time, name)),
        *labels,
        *(column for column, _ in conditions),
    ]
    frame = table.load(list(dict.fromkeys(wanted)))
    # Labels that were given in Python come back as they were.
    frame = pl.DataFrame([_cleaned(column, trim=not table.in_memory) for column in frame])
    if table.from_grid:
        frame = _without_blank_rows(frame)
    if recipe.missing:
        frame = pl.DataFrame([_without_markers(column, recipe.missing) for column in frame])
    for column, condition in conditions:
        frame = frame.filter(condition.holds(frame.get_column(column), recipe))
    if any(frame.get_column(key).has_nulls() for key in keys):
        keyed = frame.filter(*(frame.get_column(key).is_not_null() for key in keys))
        notices.warning(
            f"{source}: Left out {frame.height - keyed.height:,} of the rows for having no {listing(keys)}."
        )
        frame = keyed
    return Prepared(
        source,
        table,
        pl.DataFrame({known: frame.get_column(own) for own, known in choice.items.items()}),
        pl.DataFrame([frame.get_column(key) for key in keys]) if keys else None,
        frame.get_column(time) if time else None,
        frame.get_column(name) if name else None,
        bool(labels),
    )


def _cleaned(column: pl.Series, trim: bool) -> pl.Series:
    """Empty text and NaN become null."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    column = column.cast(pl.String)
    distinct = column.unique()
    clean = (distinct.str.strip_chars(_BLANKS) if trim else distinct).replace("", None)
    # Most columns are clean already, and then nothing is copied.
    return column if clean.equals(distinct) else column.replace_strict(distinct, clean)


def _without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    if not all(column.has_nulls() or column.dtype == pl.List for column in frame) or frame.dtypes == [pl.List]:
        return frame
    filled = [
        column.list.join("").str.strip_chars() != "" if column.dtype == pl.List else column.is_not_null()
        for column in frame
    ]
    return frame.filter(pl.any_horizontal(filled))


def _without_markers(column: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    if column.dtype.is_nested():
        return column
    return pl.select(pl.when(~as_text(column).is_in(missing)).then(column)).to_series().alias(column.name)


def _ids(keys: pl.DataFrame) -> pl.Series:
    """One key as it is. Several are joined by `|`, and escaped so that different keys stay different."""
    if keys.width == 1:
        key = whole_if_possible(keys.to_series())
        whole = key.cast(pl.Int64, strict=False) if key.dtype.is_integer() else None
        return (as_text(key) if whole is None or whole.has_nulls() else whole).alias("")
    parts = [as_text(key).str.replace_all(r"[\\|]", r"\$0") for key in keys]
    return pl.select(pl.concat_str(parts, separator="|")).to_series().alias("")
