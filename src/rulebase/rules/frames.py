"""A lattice as Polars frames."""

import numpy as np
import polars as pl

from rulebase._core.threads import in_pieces
from rulebase._engine import Lattice
from rulebase.data.items import Vocabulary, list_column

_PIECE = 1 << 15


def generators_column(lattice: Lattice, vocabulary: Vocabulary, start: int, stop: int) -> pl.Series:
    ends = lattice.first_generator[start : stop + 1]
    return list_column(ends - ends[0], vocabulary.column(lattice.generators.between(ends[0], ends[-1])))


def concepts_frame(
    lattice: Lattice, n: int, vocabulary: Vocabulary, n_transactions: int, generators: bool
) -> pl.DataFrame:
    """The first `n` concepts."""

    def piece(start: int, stop: int) -> pl.DataFrame:
        counts = lattice.counts[start:stop]
        columns = {
            "id": pl.Series(np.arange(start, stop, dtype=np.int32)),
            "items": vocabulary.column(lattice.intents.between(start, stop)),
            "count": pl.Series(counts),
            "support": pl.Series(counts / n_transactions if n_transactions else [None] * len(counts), dtype=pl.Float64),
        }
        if generators:
            columns["generators"] = generators_column(lattice, vocabulary, start, stop)
        return pl.DataFrame(columns)

    return pl.concat(in_pieces(piece, n, _PIECE))


def covers_frame(lattice: Lattice) -> pl.DataFrame:
    return pl.DataFrame({"parent": lattice.parents.values, "child": lattice.parents.owners()})
