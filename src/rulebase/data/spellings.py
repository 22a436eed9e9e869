"""One item for one thing, however a file or a program spelt it."""

import polars as pl

from rulebase._core.messages import InputError
from rulebase.data.items import check_same_kind
from rulebase.data.transactions import Transactions

# What pandas and spreadsheets add to a whole number, also in an item such as `size=7.0`.
_ZERO_FRACTION = r"(^|=)(-?[0-9]+)[.,]0{1,2}$"
_LEADING_ZEROS = r"^0+([0-9]+)$"
# In the value of a column, as in `rate=0.50`. A bare 250.10 is a code.
_TRAILING_ZEROS = r"(=-?[0-9]+[.,][0-9]*[1-9])0+$"
_FRACTION = r"^(?P<column>.*)=-?[0-9]+[.,](?P<digits>[0-9]+)$"
# Matches every label that may be another spelling of some item.
RESPELT = r"[^ -~]|^0[0-9]+$|[.,]00?$|=-?[0-9]+[.,][0-9]+0$"


def composed_labels(labels: pl.Series) -> pl.Series:
    """`items.composed` for a column."""
    return labels.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)


def _essence(labels: pl.Series) -> pl.Series:
    return composed_labels(labels).str.replace(_ZERO_FRACTION, "${1}${2}")


def spelt_once(batch: Transactions) -> Transactions:
    """Where a file has both `7` and `7.0`, or é as one character and as two, that is one item."""
    labels = batch.labels
    if labels.dtype != pl.String or not labels.str.contains(RESPELT).any():
        return batch
    spellings = pl.DataFrame({"label": composed_labels(labels), "essence": _essence(labels)})
    uniform = spellings.select(pl.col("label").min().over("essence")).to_series()
    return batch if uniform.equals(labels) else batch.relabelled(uniform)


def spelt_like(batch: Transactions, known: pl.Series, is_typed: bool = False) -> Transactions:
    """The batch with its items in the kind and the spelling of the `known` ones, as far as they are the same.

    If its source `is_typed`, what looks like a number is one.
    """
    labels = batch.labels
    if known.is_empty() or labels.is_empty() or labels.dtype == known.dtype == pl.Int64:
        return batch
    if labels.dtype != known.dtype and "source" not in batch.columns:
        check_same_kind(known, labels)
    if known.dtype == pl.Int64:
        return as_integers(batch)
    text = labels.cast(pl.String)
    if (
        pl.concat([text.alias(""), known.alias("")]).str.contains(RESPELT).any()
        and (is_new := ~text.is_in(known.implode())).any()
    ):
        own, theirs = _essence(text), _essence(known)
        if _lost_zeros(labels, known) or _lost_zeros(known, labels):
            own, theirs = (each.str.replace(_LEADING_ZEROS, "${1}") for each in (own, theirs))
        if any(each.str.contains(_TRAILING_ZEROS).any() for each in (own, theirs)):
            versioned = [] if is_typed else [*_with_versions(text), *_with_versions(known)]
            own, theirs = (_without_trailing_zeros(each, versioned) for each in (own, theirs))
        sure = theirs.is_unique()
        if sure.any():
            found = own.replace_strict(theirs.filter(sure), known.filter(sure), default=None)
            text = found.zip_with(is_new & found.is_not_null(), text)
    return batch if text.equals(labels, check_dtypes=True) else batch.relabelled(text)


def _with_versions(labels: pl.Series) -> pl.Series:
    """The columns that have values such as 3.9 and 3.10. Numbers are all filled up with zeros, or none is."""
    digits = pl.col("digits")
    by_column = labels.str.extract_groups(_FRACTION).struct.unnest().drop_nulls().group_by("column")
    found = by_column.agg(digits.str.contains("[1-9]0+$").any() & (digits.str.len_bytes().n_unique() > 1))
    return found.filter(digits)["column"]


def _without_trailing_zeros(labels: pl.Series, spared: list[str]) -> pl.Series:
    is_spared = labels.str.extract(_FRACTION).is_in(spared).fill_null(False)
    return labels.zip_with(is_spared, labels.str.replace(_TRAILING_ZEROS, "${1}"))


def _lost_zeros(labels: pl.Series, padded: pl.Series) -> bool:
    """Whether 7 here is the 007 there: it is stored as a number, or only there are all codes filled up with zeros."""
    if labels.dtype != pl.String:
        return True
    if padded.dtype != pl.String or labels.str.contains(_LEADING_ZEROS).any():
        return False
    return padded.filter(padded.str.contains("^[0-9]+$")).str.len_bytes().n_unique() == 1


def as_integers(batch: Transactions) -> Transactions:
    """A text file cannot say that its items are integers, so after integers they are read as such."""
    if batch.labels.dtype == pl.Int64:
        return batch
    whole = _essence(batch.labels).cast(pl.Int64, strict=False)
    if whole.has_nulls():
        odd = batch.labels.filter(whole.is_null())[0]
        raise InputError(f"The items of the earlier data were integers, but {odd!r} is not one.")
    return batch.relabelled(whole)
