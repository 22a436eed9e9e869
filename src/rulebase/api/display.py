"""How values show themselves. `render` registers the views here, so the library need not import it."""

from functools import singledispatch


@singledispatch
def as_html(value: object) -> str | None:
    return None


@singledispatch
def as_text(value: object) -> str:
    return f"<rulebase.{type(value).__name__}>"
