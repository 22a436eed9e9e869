"""Options that travel together."""

from dataclasses import dataclass
from typing import Any


@dataclass
class Group:
    """A dataclass whose fields are options. A command that takes one gets all of them."""

    def given(self) -> dict[str, Any]:
        """The options that have a value, as keywords for the library."""
        return {name: value for name, value in vars(self).items() if value not in (None, [])}
