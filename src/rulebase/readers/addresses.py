"""A database's URL, whose password is set apart at once so that nothing can show it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from rulebase._core.messages import InputError

_SERVERS = {"postgresql": "postgresql", "postgres": "postgresql", "mysql": "mysql", "mariadb": "mysql"}
_FILE = re.compile(r"(?:sqlite|duckdb)(?:\+\w+)?:///(?P<path>[^?]+)(\?.*)?")
# People seldom escape the @ or the / in a password, so it ends only where a host and a database can follow.
_SERVER = re.compile(
    r"(?P<scheme>\w+)(\+\w+)?://((?P<user>[^:/?]*)(:(?P<password>.*?))?@)??"
    r"(?P<place>(\[[\w:.%]+\]|[\w.%-]*)(:\d+)?(/[^@?]*)?)(?P<settings>\?[\w-]+=.*)?"
)


@dataclass(frozen=True)
class Server:
    """A database on a server. The `settings` that followed the `address` may hold a password too."""

    address: str
    password: str = field(default="", repr=False)
    settings: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self.address


Origin = Path | Server


def is_url(name: object) -> bool:
    return isinstance(name, str) and re.match(r"[\w+:]{2,}://", name) is not None


def origin_at(url: str) -> Origin:
    if match := _FILE.fullmatch(url):
        return Path(match["path"]).expanduser()
    if not (match := _SERVER.fullmatch(url)) or match["scheme"] not in _SERVERS:
        raise InputError(
            "This URL is not one that rulebase reads. Write postgresql://USER@HOST:PORT/DATABASE, mysql://… likewise, "
            "sqlite:///FILE or duckdb:///FILE. Download any other file first."
        )
    user = f"{match['user']}@" if match["user"] else ""
    address = f"{_SERVERS[match['scheme']]}://{user}{match['place']}"
    return Server(address, unquote(match["password"] or ""), match["settings"] or "")


def without_urls(message: str) -> str:
    """For a message that may repeat a URL which stood in the wrong place, and so was never taken apart."""
    return re.sub(r"://[^\s:/]*:\S*@\S*|://\S*\?\S*pass\w*=\S*", "://…", message)
