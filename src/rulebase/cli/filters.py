"""The options that choose rules."""

from dataclasses import dataclass, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any, get_args

from rulebase._core.errors import InputError
from rulebase.cli.options import MaxSize, OptionGroup, option
from rulebase.rules import filters

_BASES = "findings, compact, generic, duquenne-guigues, luxenburger, informative, min-max or all."
MinConfidence = Annotated[str | None, option("SHARE", "The least confidence: 60% or 0.6.")]


@dataclass
class FindingsOrBasisOptions(OptionGroup):
    """For a command that shows findings unless it is told otherwise."""

    basis: Annotated[
        str | None, option("NAME", f"{_BASES} By default findings on the screen, and compact in a file.")
    ] = None
    min_confidence: MinConfidence = None
    alpha: Annotated[float | None, option("RATE", "The accepted chance of any false finding: 0.05 by default.")] = None

    def __post_init__(self) -> None:
        """These are used last, so they are checked before the work that they would waste."""
        from rulebase.data.thresholds import exact_share
        from rulebase.rules.query import basis_named
        from rulebase.stats.significance import checked_alpha

        if self.basis is not None:
            basis_named(self.basis)
        if self.min_confidence is not None:
            exact_share("--min-confidence", self.min_confidence)
        if self.alpha is not None:
            checked_alpha(self.alpha)


@dataclass
class BasisOptions(OptionGroup):
    basis: Annotated[str, option("NAME", _BASES)] = "compact"
    min_confidence: MinConfidence = None

    def __post_init__(self) -> None:
        FindingsOrBasisOptions(self.basis, self.min_confidence)


_PANEL = "FilterOptions (items, groups, columns and bounds are repeatable)"


def _options_for(keywords: Any) -> Any:
    """An option for each of the library's keywords that has a help. All but numbers and switches repeat."""
    options = []
    for name, annotation in keywords.__annotations__.items():
        if hasattr(annotation, "__metadata__"):
            kind, (metavar, help_) = get_args(annotation)
            kind = kind if kind in (bool, int | None, float | None) else list[str]
            options.append((name, Annotated[kind, option(metavar, help_, _PANEL)], None))
    return make_dataclass(keywords.__name__, options, bases=(OptionGroup,))


if TYPE_CHECKING:
    ItemFilterOptions = OptionGroup
    _RuleFilterOptions = OptionGroup
else:
    ItemFilterOptions, _RuleFilterOptions = _options_for(filters.ItemFilters), _options_for(filters.RuleFilters)


@dataclass
class FilterOptions(_RuleFilterOptions):
    measures: Annotated[list[str] | None, option("MEASURE", "Add this column. Repeatable.", None, "--measure")] = None
    max_size: MaxSize = None

    def given(self) -> dict[str, Any]:
        given = super().given()
        for name in given.keys() & {"at_least", "at_most"}:
            # Of two bounds on one measure, the stricter comes last and stays.
            given[name] = dict(sorted(map(_bound, given[name]), reverse=name == "at_most"))
        return given


def _bound(text: str) -> tuple[str, float]:
    measure, _, number = (part.strip() for part in text.partition("="))
    try:
        # Through the exponent, 7% is exactly the float 0.07.
        return measure, float(f"{number[:-1]}e-2" if number.endswith("%") else number)
    except ValueError:
        raise InputError(f"A bound is a measure and a number, such as lift=2, not {text!r}.") from None
