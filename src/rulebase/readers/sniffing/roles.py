"""The columns of order lines that plainly say who bought, when, where and for how much.

A heading proposes a column, and its first cells must bear that out. Where they leave doubt, nothing is taken.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from rulebase._core.messages import InputError
from rulebase.readers.layouts.prepare import Settled, numbers_in
from rulebase.readers.options import fold
from rulebase.readers.sniffing.cells import Column
from rulebase.readers.sniffing.doubts import HARDLY_ANY, NEARLY_ALL
from rulebase.readers.sniffing.samples import RowSample
from rulebase.readers.values import DATE, TIME_OF_DAY

_OTHER_TIME = re.compile(r"birth|dob|ship|deliver|due|expir|sign|join|since|regist|updat|modif|export|geburt|liefer")
# A date as 20260131, or as Excel counts it.
_DATE_NUMBER = r"((19|20)\d\d[01]\d[0-3]\d|[34]\d{4}([.,]\d+)?)$"
# The number of a payment card, whole or masked. Its hash is easy to undo, so it is never kept unasked.
_PAYMENT_CARD = r"([0-9xX][ -]?){15,16}$|.*[*]{2}"
# A column with fewer values than this holds kinds of customer, such as Retail and Trade.
_FEWEST_CUSTOMERS = 10
# An id such as 0 that has this share of the transactions stands for those of no known customer.
_WALK_IN_SHARE = 0.2
# Whole numbers that are mostly below this may well count pieces.
_MOST_PIECES = 50
_ROUNDING = 0.001


def with_roles(settled: Settled) -> Settled:
    """For a model's first data: the facts gain the columns that are guessed for the roles that no option names."""
    _, job, facts, _ = settled
    if job.facts or facts.layout != "lines":
        return settled
    lines = _Lines(settled)
    guesses: dict[str, Callable[[_Lines], list[Column]]] = {
        "customer": _customer,
        "time": _time,
        "within": _places,
        "value": _value,
    }
    found = {role: guess(lines) for role, guess in guesses.items() if job.options.columns_for(role) is None}
    guessed = tuple((role, column.name) for role, columns in found.items() for column in columns)
    walk_in = next((_walk_in(lines, column) for column in found.get("customer", ())), None)
    return settled._replace(facts=replace(facts, guessed=facts.guessed + guessed, walk_in=walk_in))


class _Lines:
    """The first order lines. Their `columns` are those that have no job yet, except to be part of the key."""

    def __init__(self, settled: Settled) -> None:
        table, job, facts, items = settled
        sample = RowSample(table, job)
        self.key = [sample.column(sample.names.find(name)) for name in facts.key]
        self.keys = list(zip(*(column.cells for column in self.key), strict=True))
        self.items = sample.column(next(iter(items)))
        self.is_packed = facts.packing is not None or self.items.lists is not None
        taken = {*items, *map(sample.names.get, [*job.options.claimed, *(name for _, name in facts.guessed)])}
        self.columns = [column for name in table.names if name not in taken and (column := sample.column(name)).counts]

    def headed(self, *roles: str) -> list[Column]:
        return [each for role in roles for each in self.columns if each.role == role]

    def by_transaction(self, cells: Sequence[str]) -> dict[Hashable, str]:
        return {key: cell for key, cell in zip(self.keys, cells, strict=True) if cell}

    def is_steady(self, cells: Sequence[str]) -> bool:
        """Whether the lines of nearly every transaction agree. Some may be empty."""
        own = self.by_transaction(cells)
        further = [own[key] == cell for key, cell in zip(self.keys, cells, strict=True) if cell]
        return sum(further) - len(own) >= NEARLY_ALL * (len(further) - len(own))

    def varies(self, column: Column) -> bool:
        """Whether a column describes the line, and not the whole transaction as its total does."""
        if len(set(self.keys)) == len(self.keys):
            return column.role != "amount" or not self.headed("price")
        return column.is_full and not self.is_steady(column.cells)


def _is_mostly(pattern: str, column: Column) -> bool:
    return sum(n for cell, n in column.counts.items() if re.match(pattern, cell)) >= NEARLY_ALL * column.counts.total()


def _is_label(lines: _Lines, column: Column) -> bool:
    """Whether a column names something that each transaction has one of. The whole key only names the transaction."""
    return [column] != lines.key and lines.is_steady(column.cells) and not (column.has_fractions or column.is_dates)


def _customer(lines: _Lines) -> list[Column]:
    ids = [each for each in lines.headed("customer_id") if len(each.counts) > 1]
    names = [each for each in lines.headed("customer") if len(each.counts) >= _FEWEST_CUSTOMERS]
    labels = [each for each in ids + names if _is_label(lines, each)]
    return [each for each in labels if not ("card" in fold(each.name) and _is_mostly(_PAYMENT_CARD, each))][:1]


def _walk_in(lines: _Lines, column: Column) -> str | None:
    """What a till writes for no customer: its commonest id, if that is 0, 999, -1 or a word among numbers."""
    counts = Counter(lines.by_transaction(column.cells).values())
    (commonest, n), *others = counts.most_common()
    is_word = not re.search(r"\d", commonest) and others and all(re.search(r"\d", id_) for id_, _ in others)
    is_filler = is_word or re.fullmatch(r"(0+|9{3,}|-1)([.,]0+)?", commonest)
    return commonest if is_filler and n >= _WALK_IN_SHARE * counts.total() else None


def _places(lines: _Lines) -> list[Column]:
    def is_place(column: Column) -> bool:
        recurs = len(column.counts) < max(NEARLY_ALL * len(lines.by_transaction(column.cells)), _FEWEST_CUSTOMERS)
        return recurs and _is_label(lines, column)

    return [place for kind in ("store", "channel") for place in list(filter(is_place, lines.headed(kind)))[:1]]


def _time(lines: _Lines) -> list[Column]:
    """Under a heading that we do not know, it takes the only column of dates, which stand in blocks as a till's do."""
    headed = lines.headed("time")
    dates = [each for each in lines.columns if _is_mostly(f"{DATE}|{_DATE_NUMBER}" if each in headed else DATE, each)]
    days = {
        column: own
        for column in dates
        if lines.is_steady((own := Column("", [re.sub(TIME_OF_DAY, "", cell) for cell in column.cells])).cells)
        and not _OTHER_TIME.search(fold(column.name))
    }
    in_blocks = [column for column, own in days.items() if own.n_runs == len(own.counts) < len(set(lines.keys)) / 2]
    return [column for column in headed if column in days][:1] or (in_blocks if len(days) == 1 else [])


def _value(lines: _Lines) -> list[Column]:
    """A line's own amount is best, since it has any discount. Else it is the quantity times the price."""
    amounts, headed = lines.headed("amount"), lines.headed("amount", "price")
    money = [each for each in headed if _numbers(each) is not None and lines.varies(each)]
    if lines.is_packed or not money:
        return []
    if quantity := next((each for each in lines.headed("quantity") if _numbers(each) is not None), None):
        # It takes more than a chance repeat to overrule a heading that says "total".
        least = {each: -int(HARDLY_ANY * len(lines.keys)) if each in amounts else 1 for each in money}
        totals = [each for each in money if _lead_of_totals(lines.items, quantity, each) >= least[each]]
        return totals[:1] or [quantity, money[0]]
    # A column of small numbers may be the quantity under another heading, and then a price is no line's value.
    counts = [each for each in lines.columns if _may_count(each) and lines.varies(each)]
    return [each for each in money if each not in counts and (each in amounts or not counts)][:1]


def _numbers(column: Column) -> pl.Series | None:
    """A column's numbers, if it holds little else."""
    with suppress(InputError):
        numbers = numbers_in(pl.Series(column.cells))
        if numbers.count() >= NEARLY_ALL * column.counts.total():
            return numbers
    return None


def _may_count(column: Column) -> bool:
    numbers = _numbers(column)
    return (
        numbers is not None and (numbers % 1 == 0).all() and 2 * (numbers.abs() < _MOST_PIECES).sum() > numbers.count()
    )


def _lead_of_totals(items: Column, quantity: Column, money: Column) -> int:
    """From one line of an item to its next, how much more often the money a piece stays than the money itself."""
    lines = pl.DataFrame({"item": items.cells, "money": _numbers(money), "quantity": _numbers(quantity)})
    lines = lines.filter(pl.col("money") > 0).with_columns(each=pl.col("money") / pl.col("quantity"))
    stays = (pl.col("each", "money").pct_change().abs() < _ROUNDING) & ~pl.col("item").is_first_distinct()
    each, whole = lines.sort("item", maintain_order=True).select(stays.sum()).row(0)
    return int(each - whole)
