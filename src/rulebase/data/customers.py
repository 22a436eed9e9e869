"""A model knows a customer only by a hash of the id. Saved models hold these, so the hash must never change."""

import hashlib

import polars as pl

from rulebase.data.items import composed

# What exports write where nobody is known.
_NOBODY = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "unknown", "guest", "anonymous")


def hashed(ids: pl.Series) -> pl.Series:
    """The first 8 bytes of each id's SHA-256, as a signed number. 17850, "17850" and 17850.0 are one id."""
    distinct = ids.unique().drop_nulls()
    digests = (hashlib.sha256(composed(text).encode()).digest() for text in _spelt(distinct))
    hashes = pl.Series([int.from_bytes(digest[:8], signed=True) for digest in digests], dtype=pl.Int64)
    return ids.replace_strict(distinct, hashes, default=None, return_dtype=pl.Int64)


def as_customers(ids: pl.Series, walk_in: str | None = None) -> pl.Series:
    """The hashes of ids that are given as text, with null for nobody. The id `walk_in` is nobody too."""
    nobody, distinct = _spelt(pl.Series([*_NOBODY, walk_in])).str.to_lowercase(), ids.unique()
    unknown = distinct.filter(_spelt(distinct).str.to_lowercase().is_in(nobody.implode()))
    return hashed(ids.set(ids.is_in(unknown.implode()).fill_null(False), None))


def _spelt(ids: pl.Series) -> pl.Series:
    return ids.str.strip_chars().str.replace(r"^(-?[0-9]+)[.,]0{1,2}$", "${1}")
