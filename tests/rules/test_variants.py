"""Variants of one product, told by their group or their names."""

import polars as pl
import pytest

from rulebase.data.items import Vocabulary
from rulebase.rules.variants import Variants

# Two products in two variants each, and then some that have none.
CATALOGUES = {
    "english": "Red tin bucket|BLUE TIN BUCKETS|Beach spade, small|Large beach spade|Kite|Beef|Beer|Sun hat",
    "german": "Kaffeetasse rot|Kaffeetassen blau|Gartenschere klein|Heckenschere|Drachen|Eimer|Brot|Sonnenhut",
    "russian": "Ведро красное|Синее ведро|Лопата малая|Лопаты большие|Змей|Хлеб|Пиво|Шляпа",
    "chinese": "红色陶瓷茶杯|蓝色陶瓷茶杯|儿童雨伞大号|折叠雨伞|风筝|面包|啤酒|太阳帽",
    "hindi": "लाल बाल्टी|नीली बाल्टी|छोटा फावड़ा|फावड़ा लंबा|पतंग|रोटी|चाय|कंबल",
}


@pytest.mark.parametrize("names", CATALOGUES.values(), ids=CATALOGUES)
def test_names_tell_variants_in_any_language(names):
    assert Variants(Vocabulary(pl.Series(names.split("|")))).families(range(8)).tolist() == [0, 0, 2, 2, 4, 5, 6, 7]


@pytest.mark.parametrize("labels", [[1098066, 1098067, 1098068], ["item 1", "item 2", "item 3"], ["a", "b", "c"]])
def test_codes_and_a_word_that_all_share_tell_nothing(labels):
    assert Variants(Vocabulary(pl.Series(labels))).families(range(3)).tolist() == [0, 1, 2]


def test_groups_come_before_names():
    names = ["garden chair", "garden hose", "stool", "garden gnome", *"abcdefgh"]
    groups = {"garden chair": "seats", "stool": "seats", "garden hose": "tools"}
    variants = Variants(Vocabulary(pl.Series(names), group_of=groups.get))
    assert [variants.alike(0, other) for other in (1, 2, 3)] == [False, True, True]


def test_names_form_no_chains_and_the_first_item_leads():
    vocabulary = Vocabulary(pl.Series(["floral teapot", "floral apron", "striped apron", *"abcdefgh"]))
    assert Variants(vocabulary).families([0, 1, 2, 1]).tolist() == [0, 0, 2, 0]
    assert Variants(vocabulary).families([1, 0, 2]).tolist() == [1, 1, 1]
