from typing import Annotated

import rulebase
from rulebase.cli.filters import Filters, FirstBasis
from rulebase.cli.listing import rules_view, screen_listing, whole_listing
from rulebase.cli.options import By, ModelFile, Output, Top, switch
from rulebase.cli.results import Result, exported

BaseRates = Annotated[
    bool | None,
    switch("--base-rates/--no-base-rates", "Inexact rules with an empty antecedent: by default only in files."),
]
BetweenGroups = Annotated[bool | None, switch("--between-groups", "Findings about the groups themselves.")]


def rules(
    path: ModelFile,
    *,
    basis: FirstBasis,
    by: By = None,
    top: Top = None,
    output: Output = None,
    base_rates: BaseRates = None,
    between_groups: BetweenGroups = None,
    filters: Filters,
) -> Result:
    """Show, filter or export a model's rules.

    It shows the best findings. --output writes the whole compact basis, or with --top the rules of the screen.
    """
    query = (
        basis.given()
        | filters.given()
        | {"by": by, "top": top, "base_rates": base_rates, "between_groups": between_groups}
    )
    model = rulebase.load(path)
    if output:
        return exported((screen_listing if top else whole_listing)(model, query), output, "rule")
    return rules_view(model, query)
