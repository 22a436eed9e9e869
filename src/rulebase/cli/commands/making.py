"""The commands that make a model."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import rulebase
from rulebase._core.errors import InputError
from rulebase.cli.filters import FindingsOrBasisOptions
from rulebase.cli.listing import rules_for_file, rules_view
from rulebase.cli.options import (
    Again,
    Argument,
    DataFiles,
    Expire,
    Force,
    MaxSize,
    Output,
    ReadingOptionGroup,
    RowsIn,
    ThresholdOptions,
    Top,
    option,
    switch,
)
from rulebase.cli.results import HOW_TO_GET_ALL, Result, exported
from rulebase.cli.targets import STANDARD_STREAM, data_files, prepare_folder, save_new
from rulebase.render.terminal.tables import summary


def mine(
    files: DataFiles,
    *,
    threshold: ThresholdOptions,
    save: Annotated[
        Path | None, option("MODEL", "Save the model, to update it or ask it later.", writes="model")
    ] = None,
    force: Force = False,
    rows_in: RowsIn = None,
    output: Output = None,
    basis: FindingsOrBasisOptions,
    top: Top = None,
    window: Annotated[str | None, option("SIZE", "Keep the last N transactions, or a span such as 90d.")] = None,
    again: Again = False,
    expire: Expire = False,
    max_size: MaxSize = None,
    reading: ReadingOptionGroup,
    scheduler: Annotated[str | None, option("ADDRESS", "Mine on this Dask cluster.", "Dask")] = None,
    workers: Annotated[int | None, option("N", "Mine on a local Dask cluster.", "Dask", min=1)] = None,
) -> Result:
    """Find the rules in files of transactions.

    With no threshold given, rulebase chooses one.
    """
    if rows_in and not save:
        raise InputError("--rows-in keeps the transactions of a saved model. Name that model with --save.")
    files = data_files(files)
    prepare_folder(rows_in, [save] if save else [])
    options = threshold.given() | reading.given()
    if max_size is not None:
        options["max_size"] = max_size
    with _cluster(scheduler, workers) as client:
        model = rulebase.mine(
            files, window=window, again=again, expire=expire, rows_in=rows_in, client=client, **options
        )
    if save:
        save_new(model, save, force)
    if output:
        result = exported(rules_for_file(model, basis.given()), output, "rule")
        if output == STANDARD_STREAM:
            return result
    how_to_get_all = f"All are in {output}." if output else HOW_TO_GET_ALL
    return summary(model.info()) + rules_view(model, basis.given() | {"top": top}, how_to_get_all)


def _cluster(scheduler: str | None, workers: int | None) -> AbstractContextManager[Any]:
    if scheduler is None and workers is None:
        return nullcontext()
    if scheduler is not None and workers is not None:
        raise InputError("Give either --scheduler for a running cluster or --workers for a local one, not both.")
    from rulebase.cluster.workers import cluster

    return cluster(scheduler, workers)


def merge(
    paths: Annotated[list[Path], Argument(metavar="MODEL", help="Saved models. They stay as they are.")],
    *,
    save: Annotated[Path, option("MODEL", "Where the merged model goes.", writes="model")],
    force: Force = False,
    threshold: ThresholdOptions,
    window: Annotated[str | None, option("SIZE", "Keep the last N transactions, a span such as 90d, or none.")] = None,
    again: Annotated[bool, switch("--again", "Count a file once for each model that holds it.")] = False,
    repeats: Annotated[str | None, option("ANSWER", "Transactions with one id are the same or different.")] = None,
    rows_in: RowsIn = None,
    max_size: MaxSize = None,
) -> Result:
    """Join models into the model of all their transactions.

    A transaction that several models hold counts once.
    """
    models = [rulebase.load(path) for path in paths]
    prepare_folder(rows_in, [save, *paths])
    model = rulebase.merge(
        *models, window=window, again=again, repeats=repeats, rows_in=rows_in, max_size=max_size, **threshold.given()
    )
    save_new(model, save, force)
    return summary(model.info())
