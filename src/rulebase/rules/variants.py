"""Which items are variants of one product: those of one group or, where an item has none, those with like names.

Names are compared by the Dice coefficient of their n-grams, weighted by inverse document frequency as in BM25.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from unicodedata import east_asian_width

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase.data.items import Vocabulary

# N-grams need no dictionary. They span a short stem in an alphabet, or a word in Chinese, Japanese or Korean.
_LETTERS_IN_GRAM, _WIDE_CHARACTERS_IN_GRAM = 5, 2
# Names of one product are this similar, and those of one range the second. Items that are known to be bought together
# need only the third to be a set.
ONE_PRODUCT, ONE_RANGE, ONE_SET = 0.3, 0.15, 0.06
# To say that one item replaced another is a stronger claim, and takes most of the name.
SUCCESSOR = 0.5
# Digits are left out, since they give sizes and codes.
_WORD = r"[\p{L}\p{M}]+"


def _grams(word: str) -> set[str]:
    is_wide = east_asian_width(word[-1:] or " ") == "W"
    text, n = (word, _WIDE_CHARACTERS_IN_GRAM) if is_wide else (f" {word} ", _LETTERS_IN_GRAM)
    return {text[start : start + n] for start in range(len(text) - n + 1)}


class Variants:
    """The values of a table are no products, so only groups make variants of them.

    >>> variants = Variants(Vocabulary(pl.Series(["red tin bucket", "blue tin buckets", "spade", "kite", "ball"])))
    >>> variants.alike(0, 1), variants.alike(0, 2)
    (True, False)
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._groups, self._weights_of = vocabulary, vocabulary.groups, cache(self._weights)

    @cached_property
    def _words(self) -> pl.Series:
        return self._vocabulary.shown.cast(pl.String).str.to_lowercase().str.extract_all(_WORD).list.join(" ")

    @cached_property
    def _uses(self) -> Counter[str]:
        uses = Counter[str]()
        for word, count in self._words.str.split(" ").explode().alias("word").value_counts().iter_rows():
            uses.update(dict.fromkeys(_grams(word), count))
        return uses

    def _weights(self, item: int) -> tuple[dict[str, float], float]:
        """Those of its n-grams, and their sum. What half of all names hold, such as "item", tells nothing."""
        n_names, uses = len(self._groups), self._uses
        grams = (gram for word in self._words[item].split() for gram in _grams(word) if 2 * uses[gram] < n_names)
        weights = {gram: math.log((n_names - uses[gram] + 0.5) / (uses[gram] + 0.5)) for gram in grams}
        return weights, math.fsum(weights.values())

    def alike(self, one: int, other: int, least_similarity: float = ONE_RANGE) -> bool:
        if one == other:
            return True
        if self._groups[one] is not None and self._groups[other] is not None:
            return self._groups[one] == self._groups[other]
        (first, first_sum), (second, second_sum) = self._weights_of(one), self._weights_of(other)
        if self._vocabulary.is_table or not (shared := first.keys() & second.keys()):
            return False
        return 2 * math.fsum(first[gram] for gram in shared) >= least_similarity * (first_sum + second_sum)

    def families(self, items: Iterable[int], least_similarity: float = ONE_RANGE) -> Ints:
        """For each of the items, the code of the item that leads its product family. Give the most important first.

        An item joins the first leader that it is a variant of, or else leads a family itself. So names form no chains.
        """
        leaders, families = list[int](), []
        for item in map(int, items):
            families.append(next((leader for leader in leaders if self.alike(item, leader, least_similarity)), item))
            if families[-1] == item:
                leaders.append(item)
        return np.array(families, np.int64)
