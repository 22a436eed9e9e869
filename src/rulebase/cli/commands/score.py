import rulebase
from rulebase.cli.filters import Basis, Filters
from rulebase.cli.listing import best_rules, only_the_best, whole_listing, why_no_rules
from rulebase.cli.options import By, DataFiles, ModelFile, Output, Top
from rulebase.cli.reading import Reading
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import data_files
from rulebase.render.terminal import tables
from rulebase.render.terminal.layout import Paragraph, heading


def score(
    path: ModelFile,
    files: DataFiles,
    *,
    basis: Basis,
    by: By = None,
    top: Top = None,
    output: Output = None,
    filters: Filters,
    reading: Reading,
) -> Result:
    """See whether a model's rules hold in other data."""
    files = data_files(files)
    model, query = rulebase.load(path), basis.given() | filters.given() | {"by": by, "top": top}
    if output:
        return exported(model.score(files, whole_listing(model, query), **reading.given()), output, "rule")
    scores = model.score(files, best_rules(model, query), **reading.given())
    if scores.is_empty():
        return [Paragraph(why_no_rules(model, query))]
    view = [*heading("Figures in the model → in the other data"), tables.scores(scores)]
    return view + only_the_best(scores, query)
