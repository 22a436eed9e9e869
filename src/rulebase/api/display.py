"""How values show themselves. The views lie in a higher layer, which registers them when one is first asked for."""

import sys
from functools import singledispatch
from importlib import import_module

_VIEWS = "rulebase.render.page.notebook"


def _loads_views() -> bool:
    return _VIEWS not in sys.modules and bool(import_module(_VIEWS))


@singledispatch
def as_html(value: object) -> str | None:
    return as_html(value) if _loads_views() else None


@singledispatch
def as_text(value: object) -> str:
    return as_text(value) if _loads_views() else f"<rulebase.{type(value).__name__}>"
