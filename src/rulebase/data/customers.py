"""A model knows a customer only by a hash of the id. Saved models hold these, so the hash must never change."""

import hashlib
import re
from collections.abc import Collection

import polars as pl

from rulebase.data.items import composed, factorize

# What exports write where nobody is known.
_NOBODY = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "unknown", "guest", "anonymous")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)[.,]0{1,2}")


def as_customers(ids: pl.Series, walk_in: str | None = None) -> pl.Series:
    """The hashes of ids that are text or integers, with null for nobody. The id `walk_in` is nobody too."""
    return hashed(ids, {*_NOBODY, _spelt(walk_in or "").lower()})


def hashed(ids: pl.Series, nobody: Collection[str] = ()) -> pl.Series:
    """The first 8 bytes of each id's SHA-256, as a signed number."""
    codes, distinct = factorize(ids)
    hashes = [
        None if text.lower() in nobody else int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)
        for text in map(_spelt, distinct.cast(pl.String).fill_null("").to_list())
    ]
    return pl.Series(hashes, dtype=pl.Int64).gather(codes)


def _spelt(id_: str) -> str:
    """17850 and 17850.0 are one id."""
    id_ = composed(id_).strip()
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(id_)) else id_
