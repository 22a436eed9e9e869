"""What a heading says of its column, in a dozen languages. The cells must still bear it out."""

import re
from functools import lru_cache
from unicodedata import normalize

# Headings are matched in lower case, without accents, spaces and punctuation.
_NUMBER = "(id|no|n|nr|num|number|nummer|numero|key|ref|cod|code|codigo|codice|код|номер|编号|番号|번호)"
_ORDER = "(sales|purchase)?(transaction|trans|txn|order|invoice|inv|receipt|bill|session|visit)"
_SALE = (
    f"({_ORDER}|purchase|sales?|bestell|rechnungs|beleg|kauf|verkaufs|factuur|commande|facture|vente|achat|pedido"
    "|factura|faktur|transaksi|venta|venda|compra|ordine|заказа|чека|订单|注文|주문)"
)
_ITEM = "(lineitem|item|product|article|sku|stock|tag|artikel|produkt?|produit|producto|produto|prodotto|товара?|商品)"
_NAME = "(name|description|nom|nombre|nome|nama|название|名|名称)"
_WHO = (
    "(customer|cust|client|cliente|member|household|buyer|shopper|(loyalty|member|club)(card)?|card|kunden?|kundenkarte"
    "|klant|kund|klienta?|asiakas|musteri|клиента?|покупатель|客户|顾客|会员|顧客|会員|고객)"
)
_STORE = (
    "(store|shop|branch|outlet|location|filiale?|laden|standort|magasin|boutique|tienda|sucursal|loja|negozio"
    "|puntovendita|winkel|filiaal|vestiging|sklepu?|butik|magaza|магазина?|门店|店铺|店舗|매장)"
)
_OF = "(de|del|da|di|do|du|of)?"
_UNIT = "(in)?(eur|usd|gbp|chf|ht|ttc|net|netto|gross|brutto)?"
_ROLES = {
    # `case:concept:name` and `concept:name` are what the standard for event logs calls a case and an activity.
    "key": f"{_ORDER}s?|({_SALE}|basket|ticket|cart|case)s?{_NUMBER}|{_NUMBER}{_OF}{_SALE}|tid|caseconceptname",
    "items": f"{_ITEM}(s|list)|basket|cart",
    "item": f"{_ITEM}s?({_NUMBER}|{_NAME})?|({_NUMBER}|{_NAME}){_OF}{_ITEM}|conceptname",
    "row": f"index|row|rownames|no|nr|(row|{_SALE}?(line|details?)){_NUMBER}",
    "customer_id": f"{_WHO}(unique)?{_NUMBER}|{_NUMBER}{_OF}{_WHO}",
    # These may also be a kind of customer, or the cashier.
    "customer": f"{_WHO}(name|email)?|email|user{_NUMBER}",
    "person": "user|(subject|person|patient|)id",
    "store": f"{_STORE}({_NUMBER}|{_NAME})?|{_NUMBER}{_OF}{_STORE}",
    "channel": f"(sales|order|vertriebs)?(channel|kanal|kanaal|canale?|канал|渠道)({_NUMBER}|name)?",
    "time": f"{_SALE}?(date|day|time|datetime|timestamp|datum|fecha|data|tarih|дата|日期|时间|日付|日時|날짜)"
    f"({_OF}{_SALE})?|(created|ordered|sold)(at|on)",
    "quantity": "(line)?(item|order)?(quantity|qty|units|menge|anzahl|stuck|quantite|qte|cantidad|unidades|quantidade"
    "|qtde?|quantita|aantal|ilosc|antal|adet|количество|数量|수량)(ordered|sold)?",
    "amount": "(line)?(item|sales?|net|gross|total|extended)?(total|amount|value|revenue|sales|subtotal|umsatz|betrag"
    f"|summe|gesamt|montant|importe|valor|importo|totale|bedrag|totaal|wartosc|belopp|tutar|сумма|金额|金額|금액){_UNIT}"
    f"|(total|line|extended|gesamt)(price|preis){_UNIT}|(prix|precio|valor|preco)total",
    "price": "(line)?(unit|item|sales?|selling|einzel|stuck|verkaufs)?(price|preis|prix|precio|preco|prezzo|prijs|cena"
    f"|pris|fiyat|цена|单价|単価|단가)(each|perunit|unitaire|unitario)?{_UNIT}|valorunitario",
    "name": "(?!zip|post).*(code|cd)|name|description|title",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{words})" for role, words in _ROLES.items()))
_FIGURE = re.compile(r"(?i).*(quantity|qty|price|amount|total|cost|discount)|count|item\(s\)")
_ID = re.compile(r"(?i:.*[ _]id)|.*[a-z](Id|ID)")

CUSTOMERS = ("customer_id", "customer")
OWNERS = (*CUSTOMERS, "person")
FIGURES = ("quantity", "amount", "price", "figure")


@lru_cache(maxsize=1024)
def role_of(heading: str) -> str | None:
    """One of `_ROLES`, or else any other "figure" or "id". Of `items.sku`, the last part counts too."""
    for part in (heading, heading.rpartition(".")[2]):
        letters = normalize("NFD", part.casefold().replace("#", "no").replace("(s)", "count"))
        if match := _ROLE.fullmatch(normalize("NFC", "".join(filter(str.isalnum, letters)))):
            return match.lastgroup
    return "figure" if _FIGURE.fullmatch(heading) else "id" if _ID.fullmatch(heading) else None
