"""The HTML templates and the other files under assets/."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from rulebase.render import wording
from rulebase.render.terminal.words import counted

if TYPE_CHECKING:
    from jinja2 import Environment

ASSETS = files("rulebase.render.page") / "assets"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(lambda name: (ASSETS / name).read_text("utf-8")),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    filters = (wording.visible, counted, wording.percent, wording.ratio)
    environment.filters |= {each.__name__: each for each in filters} | {"number": "{:,}".format}
    return environment


def filled(template: str, **values: Any) -> str:
    """A template with these values, each escaped unless the template says otherwise."""
    return _environment().get_template(f"templates/{template}").render(values)
