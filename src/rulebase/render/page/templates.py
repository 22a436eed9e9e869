"""The files under assets/: the HTML templates, and the page's script and style sheet."""

import base64
import hashlib
import re
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

from rulebase._core.messages import counted
from rulebase.render.terminal import words
from rulebase.render.terminal.changes import LINES_SHOWN
from rulebase.render.terminal.layout import printable

if TYPE_CHECKING:
    from jinja2 import Environment

ASSETS = files("rulebase.render.page") / "assets"
_IMPORT = re.compile(r'^import .* from "\./(.+)";\n', re.MULTILINE)
_EXPORT = re.compile("^export ", re.MULTILINE)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(lambda name: (ASSETS / name).read_text("utf-8")),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "visible": printable,
        "counted": counted,
        "number": "{:,}".format,
        "percent": lambda share: "–" if share is None else words.percent(share),
        "ratio": lambda value: "–" if value is None else words.figure("lift", value),
    }
    environment.globals["lines_shown"] = LINES_SHOWN
    return environment


def filled(template: str, **values: Any) -> str:
    """A template with these values, each escaped unless the template says otherwise."""
    return _environment().get_template(f"templates/{template}").render(values)


class Program(NamedTuple):
    script: str
    style: str

    @property
    def policy(self) -> str:
        """It lets a browser use these two and load nothing else.

        The only image is the empty icon, which keeps a browser from asking a server for one.
        """
        allowed = f"script-src {_digest(self.script)}; style-src {_digest(self.style)}; img-src data:"
        return f"default-src 'none'; base-uri 'none'; form-action 'none'; {allowed}"


def program() -> Program:
    """The modules are joined, each after those that it imports, so their top-level names must all differ."""
    files = (file for file in (ASSETS / "scripts").iterdir() if file.name.endswith(".js"))
    modules = dict(sorted((file.name, file.read_text("utf-8")) for file in files))
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in modules.items()}).static_order()
    script = "\n".join(_EXPORT.sub("", _IMPORT.sub("", modules[name])) for name in order)
    return Program(script, "".join((ASSETS / name).read_text("utf-8") for name in ("shared.css", "page.css")))


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
