"""The list of file formats. It imports none of them, so that the command's help can name them."""

from typing import NamedTuple


class Format(NamedTuple):
    """`module` is in `formats/`. The first of the `names` is the usual one.

    A file with one of the `suffixes` and other content is refused. `loose_suffixes` only mark a file as data.
    """

    module: str
    names: tuple[str, ...]
    suffixes: tuple[str, ...] = ()
    loose_suffixes: tuple[str, ...] = ()
    is_text: bool = True


# The first that recognises a file reads it.
FORMATS = (
    Format("parquet", ("parquet",), (".parquet", ".pq"), is_text=False),
    Format("database", ("database", "sqlite", "duckdb"), (".sqlite", ".sqlite3", ".duckdb"), is_text=False),
    Format("excel", ("excel", "xlsx"), (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), is_text=False),
    Format("conexp", ("conexp",), (".cex", ".cxt", ".ctx")),
    Format("burmeister", ("cxt", "ctx"), (".cxt", ".ctx")),
    Format("arff", ("arff",), (".arff",)),
    Format("json", ("json", "jsonl", "ndjson"), (".jsonl", ".ndjson", ".json")),
    Format("spmf", ("spmf", "fimi"), (), (".spmf",)),
    Format("delimited", ("csv", "tsv", "text"), (), (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".basket")),
)
FORMAT_NAMES = [each.names[0] for each in FORMATS]
