"""Rules and concepts as the page's script reads them: compressed columns of numbers. See assets/scripts/data.js."""

import base64
import zlib
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.arrays import offsets_of
from rulebase.api.model import Model
from rulebase.data.items import codes_in
from rulebase.render.diagrams.lattice_parts import all_concepts, covers_among
from rulebase.render.page.summaries import antecedent_count
from rulebase.render.wording import visible

MAX_CONCEPTS = 30_000
_MOST_GENERATORS = 12


def page_data(model: Model, rules: pl.DataFrame) -> dict[str, Any]:
    """Concepts come by falling count, so the first ones are a lattice's top, with every parent of each."""
    items = model.items()["item"]
    concepts = all_concepts(model).head(MAX_CONCEPTS)
    covers = model.covers()
    generators = concepts["generators"].list.head(_MOST_GENERATORS)
    columns = {
        **_itemsets("antecedent", rules["antecedent"], items),
        **_itemsets("consequent", rules["consequent"], items),
        **{name: rules[name] for name in ("count", "support", "confidence", "lift", "interest")},
        "antecedentCount": rules.select(antecedent_count(model)).to_series(),
        **_itemsets("intent", concepts["items"], items),
        "conceptCount": concepts["count"],
        **_itemsets("generator", _flat(generators), items),
        "firstGenerator": _offsets(generators),
        "generatorTotal": concepts["generators"].list.len(),
        "childTotal": pl.Series(np.bincount(covers["parent"], minlength=concepts.height)[: concepts.height]),
        **covers_among(covers, concepts["id"]).to_dict(),
    }
    return {
        "transactions": model.n_transactions,
        "names": [visible(item) for item in items],
        "columns": {name: _packed(column) for name, column in columns.items()},
    }


def _flat(lists: pl.Series) -> pl.Series:
    return lists.filter(lists.list.len() > 0).explode()


def _offsets(lists: pl.Series) -> pl.Series:
    return pl.Series(offsets_of(lists.list.len().to_numpy()))


def _itemsets(name: str, sets: pl.Series, items: pl.Series) -> dict[str, pl.Series]:
    return {f"{name}Offsets": _offsets(sets), f"{name}Items": pl.Series(codes_in(items, _flat(sets)))}


def _packed(column: pl.Series) -> dict[str, str]:
    """An undefined measure becomes NaN."""
    kind, dtype = ("float", "<f8") if column.dtype.is_float() else ("integer", "<i4")
    deflated = zlib.compress(column.to_numpy().astype(dtype).tobytes(), 3)
    return {"kind": kind, "deflated": base64.b64encode(deflated).decode()}
