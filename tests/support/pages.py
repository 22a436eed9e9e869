"""Models and names that the tests of the page, the diagrams and the notebook views share."""

import random
import re
from datetime import date, timedelta
from functools import cache

import polars as pl

import rulebase

PAPER = [list(row) for row in ["bcdgh", "ac", "defgh", "g", "efh", "abcd", "bcd", "d", "cdfgh"]]

JARGON = re.compile("concept|basis|genitor|generator", re.IGNORECASE)

# Each name, and the text that a reader should see for it.
HOSTILE = {
    name: name
    for name in [
        "</script><script>window.ran=1</script>",
        "<img src=x onerror=window.ran=1>",
        "<!--<script>",
        "it's &amp; ]]> &#65;",
        'say "hi", {{ 7*7 }}',
        "back\\slash \\N \\G \\n \\",
        "$$x^2$$ @rule $x",
        "<title>c0</title>",
        "牛乳 حليب दूध 🥛",
    ]
} | {"nul\x00 esc\x1b[31m\nline": "nul\\x00 esc\\x1b[31m\\nline", "flip\u202eped\uffff": "flip\\u202eped\\uffff"}


def paper_models(min_count=0):
    """The incremental paper's lattice before and after its ninth transaction."""
    return [rulebase.mine(PAPER[:n], min_count=min_count, ids=range(1, n + 1)) for n in (8, 9)]


def hostile_models():
    """Each name makes a rule with "plain". The names are ids too, and the later transactions break exact rules."""
    rows = [[name, "plain"] for name in HOSTILE] + [["other"]] * 3
    earlier = rulebase.mine(rows, min_count=1, ids=[f"row {i}" for i in range(len(rows))])
    model = earlier.copy()
    model.add([[name] for name in HOSTILE], ids=list(HOSTILE))
    return earlier, model


_GOODS = ["milk", "oat milk", "Crème", "bread", "eggs", "tea", "salt, fine", "rice", "ham", "hamburger", "=1+1"]
_GOODS += ["type=p", "veil-type=p", "type=e"]


def shop_baskets(n, seed, links):
    """Random baskets, in which the first item of each link mostly brings the second."""
    draw = random.Random(seed)
    baskets = [set(draw.sample(_GOODS, draw.randint(1, 5))) for _ in range(n)]
    for basket in baskets:
        basket.update(then for first, then in links if first in basket and draw.random() < 0.9)
    return [sorted(basket) for basket in baskets]


@cache
def shop():
    """A few findings among some thousand rules. Tests do not change it."""
    links = [("tea", "milk"), ("ham", "eggs"), ("type=p", "rice"), ("=1+1", "salt, fine")]
    return rulebase.mine(shop_baskets(600, 1, links), min_count=5)


@cache
def sales():
    """Order lines with codes, names, customers and prices, over 20 days of which one is closed."""
    names = {"tea": "beach spade", "milk": "tin bucket", "ham": "regency teacup green", "eggs": "regency teacup pink"}
    days = [date(2026, 3, 1) + timedelta(day) for day in range(20) if day != 9]
    lines = [
        (number, f"card-{number % 301}", days[number % 19], code, names.get(code, code), 1.5 + len(code))
        for number, basket in enumerate(shop_baskets(900, 1, [("tea", "milk"), ("ham", "eggs")]))
        for code in basket
    ]
    columns = ["transaction", "customer", "time", "item", "name", "value"]
    return rulebase.mine(pl.DataFrame(lines, columns, orient="row"), **{name: name for name in columns})


def sides(rules):
    return [list(row) for row in rules.select("antecedent", "consequent").rows()]
