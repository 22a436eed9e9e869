from typing import Annotated

import rulebase
from rulebase.cli.filters import Basis, Filters
from rulebase.cli.listing import rules_view, whole_listing
from rulebase.cli.options import By, ModelFile, Output, Top, switch
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import check_output

BaseRates = Annotated[
    bool | None,
    switch("--base-rates/--no-base-rates", "Inexact rules with an empty antecedent: by default only in files."),
]


def rules(
    path: ModelFile,
    *,
    basis: Basis,
    by: By = None,
    top: Top = None,
    output: Output = None,
    base_rates: BaseRates = None,
    filters: Filters,
) -> Result:
    """Show, filter or export a model's rules.

    Without --by it shows the rules with the most interest, less near repeats.
    """
    check_output(output, [path])
    query = basis.given() | filters.given() | {"by": by, "top": top, "base_rates": base_rates}
    model = rulebase.load(path)
    if output:
        return exported(whole_listing(model, query), output, "rule")
    return rules_view(model, query)
