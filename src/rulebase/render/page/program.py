"""The page's one script and one style sheet, and the policy that lets a browser use these and load nothing else."""

import base64
import hashlib
import re
from graphlib import TopologicalSorter
from typing import NamedTuple

from rulebase.render.page.templates import ASSETS

_IMPORT = re.compile(r'^import .* from "\./(.+)";\n', re.MULTILINE)
_EXPORT = re.compile("^export ", re.MULTILINE)


class Program(NamedTuple):
    script: str
    style: str

    @property
    def policy(self) -> str:
        """The only image is the empty icon, which keeps a browser from asking a server for one."""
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
