"""The options that say how data is read, made from their declarations in the library."""

from dataclasses import make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

from rulebase.cli.options import OptionGroup, option, switch
from rulebase.readers.options import OPTIONS, Spec


def _annotation(name: str, spec: Spec) -> Any:
    if not spec.metavar:
        return Annotated[bool, switch(f"--{name}/--no-{name}", spec.help, "Reading")]
    kind = list[str] if spec.is_repeatable else int if spec.metavar == "N" else str
    return Annotated[kind, option(spec.metavar, spec.help + " Repeatable." * spec.is_repeatable, "Reading")]


if TYPE_CHECKING:
    Reading = OptionGroup
else:
    _FIELDS = [(name, _annotation(name, spec), None) for name, spec in OPTIONS.items()]
    Reading = make_dataclass("Reading", _FIELDS, bases=(OptionGroup,))
