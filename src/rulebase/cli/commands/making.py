"""The commands that make a model."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import rulebase
from rulebase._core.messages import InputError, notices
from rulebase.cli.listing import rules_for_file, rules_view, with_basis
from rulebase.cli.options import (
    ROWS_SHOWN,
    Again,
    Alpha,
    Argument,
    BasisOptions,
    DataFiles,
    Expire,
    MaxSize,
    Option,
    Output,
    ThresholdOptions,
    Top,
    switch,
)
from rulebase.cli.results import HOW_TO_GET_ALL, Result, exported
from rulebase.cli.targets import STANDARD_STREAM, data_files, prepare_saving, save_new
from rulebase.readers.options import ReadingOptions
from rulebase.render.terminal.layout import Paragraph
from rulebase.render.terminal.tables import summary

Force = Annotated[bool, switch("--force", "Replace the saved model even if that loses transactions added to it.")]
RowsIn = Annotated[Path | None, Option("FOLDER", "Keep the transactions in this folder, and not in the model.")]


class ListingOptions(BasisOptions, total=False):
    alpha: Alpha
    by: Annotated[str | None, Option("MEASURE", "Rank by this measure, such as worth or lift.")]


def mine(
    files: DataFiles,
    *,
    threshold: ThresholdOptions,
    save: Annotated[Path | None, Option("MODEL", "Save the model, to update or ask it later.", writes="model")] = None,
    force: Force = False,
    rows_in: RowsIn = None,
    output: Output = None,
    basis: ListingOptions,
    top: Top = None,
    window: Annotated[str | None, Option("SIZE", "Keep the last N transactions, or a span such as 90d.")] = None,
    again: Again = False,
    expire: Expire = False,
    max_size: MaxSize = None,
    reading: ReadingOptions,
    scheduler: Annotated[str | None, Option("ADDRESS", "Mine on this Dask cluster.", "Dask")] = None,
    workers: Annotated[int | None, Option("N", "Mine on a local Dask cluster.", "Dask", min=1)] = None,
) -> Result:
    """Find the rules in files of transactions.

    With no threshold given, rulebase chooses one. With no --basis, it shows findings and writes the compact basis.
    """
    if rows_in and not save:
        raise InputError("--rows-in keeps the transactions of a saved model. Name that model with --save.")
    files = data_files(files)
    if save and rows_in:
        prepare_saving(save, rows_in)
    options: dict[str, Any] = {**threshold, **reading} | ({"max_size": max_size} if max_size else {})
    with _cluster(scheduler, workers) as client:
        model = rulebase.mine(
            files, window=window, again=again, expire=expire, rows_in=rows_in, client=client, **options
        )
    if save:
        save_new(model, save, force)
    opening = _opening(model, with_basis(model, basis, is_whole=bool(output))["basis"])
    if output:
        result = exported(rules_for_file(model, basis), output, "rule")
        if output == STANDARD_STREAM:
            notices.info("%s", " ".join(paragraph.text for paragraph in opening))
            return result
    how_to_get_all = f"All are in {output}." if output else HOW_TO_GET_ALL
    return [*opening, *rules_view(model, {**basis, "top": top or ROWS_SHOWN}, how_to_get_all)]


def _opening(model: "rulebase.Model", basis: str) -> list[Paragraph]:
    """The lattice and its threshold matter only to an exact basis."""
    from rulebase.api.model import snapshot_of
    from rulebase.render.summary import overview_of

    return [Paragraph(overview_of(snapshot_of(model)))] if basis == "findings" else summary(model.info())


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
    save: Annotated[Path, Option("MODEL", "Where the merged model goes.", writes="model")],
    force: Force = False,
    threshold: ThresholdOptions,
    window: Annotated[str | None, Option("SIZE", "Keep the last N transactions, a span such as 90d, or none.")] = None,
    again: Annotated[bool, switch("--again", "Count a file once for each model that holds it.")] = False,
    repeats: Annotated[str | None, Option("ANSWER", "Transactions with one id are the same or different.")] = None,
    rows_in: RowsIn = None,
    max_size: MaxSize = None,
) -> Result:
    """Join models into the model of all their transactions.

    A transaction that several models hold counts once.
    """
    models = [rulebase.load(path) for path in paths]
    access = prepare_saving(save, rows_in, paths)
    model = rulebase.merge(
        *models, window=window, again=again, repeats=repeats, rows_in=rows_in, max_size=max_size, **threshold
    )
    save_new(model, save, force, access)
    return [*summary(model.info())]
