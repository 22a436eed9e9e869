"""The columns of order lines that plainly say who bought, when, where and for how much.

A heading proposes a column, and its first cells must bear that out. Where they leave doubt, nothing is taken.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from unicodedata import normalize

import polars as pl

from rulebase._core.messages import InputError
from rulebase.readers.layouts.prepare import Settled, numbers_in
from rulebase.readers.options import fold
from rulebase.readers.sniffing.cells import Column
from rulebase.readers.sniffing.doubts import NEARLY_ALL
from rulebase.readers.sniffing.samples import RowSample
from rulebase.readers.values import DATE

# Headings are matched in lower case, without accents, spaces and punctuation.
_NUMBER = "(id|no|n|nr|num|number|nummer|numero|key|ref|cod|code|codigo|codice|код|номер|编号|番号|번호)"
_WHO = (
    "(customer|cust|client|cliente|member|household|buyer|shopper|(loyalty|member|club)(card)?|card|kunden?|kundenkarte"
    "|klant|kund|klienta?|asiakas|musteri|клиента?|покупатель|客户|顾客|会员|顧客|会員|고객)"
)
_STORE = (
    "(store|shop|branch|outlet|location|filiale?|laden|standort|magasin|boutique|tienda|sucursal|loja|negozio"
    "|puntovendita|winkel|filiaal|vestiging|sklepu?|butik|magaza|магазина?|门店|店铺|店舗|매장)"
)
_SALE = "(order|invoice|trans(action)?|txn|purchase|sales?|receipt|bill|bestell|rechnungs|beleg|kauf|verkaufs|factuur)?"
_OF_SALE = "(de|del|da|di|of)?(sale|purchase|commande|facture|vente|achat|pedido|factura|venta|venda|compra|ordine)?"
_UNIT = "(in)?(eur|usd|gbp|chf|ht|ttc|net|netto|gross|brutto)?"
_HEADINGS = {
    "customer id": f"({_WHO}|user)(unique)?{_NUMBER}|{_NUMBER}(de|del|do|du)?{_WHO}",
    "customer": f"{_WHO}(name|email)?|email",
    "store": f"{_STORE}({_NUMBER}|name|名|名称)?|{_NUMBER}(de|da|du)?{_STORE}",
    "channel": f"(sales|order|vertriebs)?(channel|kanal|kanaal|canale?|канал|渠道)({_NUMBER}|name)?",
    "time": f"{_SALE}(date|day|time|datetime|timestamp|datum|fecha|data|tarih|дата|日期|时间|日付|日時|날짜){_OF_SALE}"
    "|(created|ordered|sold)(at|on)",
    "other time": ".*(birth|dob|ship|deliver|due|expir|sign|join|since|regist|updat|modif|export|geburt|liefer).*",
    "quantity": "(line)?(item|order)?(quantity|qty|units|menge|anzahl|stuck|quantite|qte|cantidad|unidades|quantidade"
    "|qtde?|quantita|aantal|ilosc|antal|adet|количество|数量|수량)(ordered|sold)?",
    "amount": "(line|item|sales?|net|gross|total|extended)?(total|amount|value|revenue|sales|subtotal|umsatz|betrag"
    f"|summe|gesamt|montant|importe|valor|importo|totale|bedrag|totaal|wartosc|belopp|tutar|сумма|金额|金額|금액){_UNIT}"
    f"|(total|line|extended|gesamt)(price|preis){_UNIT}|(prix|precio|valor|preco)total",
    "price": "(line)?(unit|item|sales?|selling|einzel|stuck|verkaufs)?(price|preis|prix|precio|preco|prezzo|prijs|cena"
    f"|pris|fiyat|цена|单价|単価|단가)(each|perunit|unitaire|unitario)?{_UNIT}|valorunitario",
}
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

    def headed(self, *kinds: str) -> list[Column]:
        return [each for kind in kinds for each in self.columns if is_heading_of(kind, each.name)]

    def by_transaction(self, cells: Sequence[str]) -> dict[Hashable, str]:
        return {key: cell for key, cell in zip(self.keys, cells, strict=True) if cell}

    def is_steady(self, cells: Sequence[str]) -> bool:
        """Whether the lines of nearly every transaction agree. Some may be empty."""
        own = self.by_transaction(cells)
        further = [own[key] == cell for key, cell in zip(self.keys, cells, strict=True) if cell]
        return sum(further) - len(own) >= NEARLY_ALL * (len(further) - len(own))

    def varies(self, column: Column) -> bool:
        """Whether a column describes the line, and not the whole transaction as its total does."""
        has_further_lines = len(set(self.keys)) < len(self.keys)
        is_filled_once = column.counts.total() == len(self.by_transaction(column.cells))
        return not has_further_lines or not (is_filled_once or self.is_steady(column.cells))


def is_heading_of(kind: str, heading: str) -> bool:
    """For a kind such as "customer id". Of `order.customer_id`, the last part counts."""
    letters = normalize("NFD", fold(re.sub(r"^\w{4,}\.(?=\w{4})", "", heading).replace("#", "no")))
    plain = normalize("NFC", "".join(filter(str.isalnum, letters)))
    return re.fullmatch(_HEADINGS[kind], plain) is not None


def _is_mostly(pattern: str, column: Column) -> bool:
    return sum(n for cell, n in column.counts.items() if re.match(pattern, cell)) >= NEARLY_ALL * column.counts.total()


def _is_label(lines: _Lines, column: Column) -> bool:
    """Whether a column names something that each transaction has one of. The whole key only names the transaction."""
    return [column] != lines.key and lines.is_steady(column.cells) and not (column.has_fractions or column.is_dates)


def _customer(lines: _Lines) -> list[Column]:
    many = [each for each in lines.headed("customer") if len(each.counts) >= _FEWEST_CUSTOMERS]
    labels = [each for each in lines.headed("customer id") + many if _is_label(lines, each)]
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
    headed, others = lines.headed("time"), lines.headed("other time")
    days = {
        column: Column(column.name, [re.sub(r"[T, ]+\d\d?:\d\d.*", "", cell) for cell in column.cells])
        for column in lines.columns
        if _is_mostly(DATE, column) or (column in headed and _is_mostly(r"(19|20)\d\d[01]\d[0-3]\d$", column))
    }
    days = {column: own for column, own in days.items() if column not in others and lines.is_steady(own.cells)}
    in_blocks = [column for column, own in days.items() if own.n_runs == len(own.counts) < len(set(lines.keys)) / 2]
    return [column for column in headed if column in days][:1] or (in_blocks if len(days) == 1 else [])


def _value(lines: _Lines) -> list[Column]:
    """A line's own amount is best, since it has any discount. Else it is the quantity times the price."""
    amounts, headed = lines.headed("amount"), lines.headed("amount", "price")
    money = [each for each in headed if _numbers(each) is not None and lines.varies(each)]
    if lines.is_packed or not money:
        return []
    if quantity := next((each for each in lines.headed("quantity") if _numbers(each) is not None), None):
        leads = {each: _lead_of_totals(lines.items, quantity, each) for each in money}
        totals = [each for each in money if leads[each] > 0 or (leads[each] == 0 and each in amounts)]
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
