"""Where long work says how far it has come. The command listens; by default nobody does."""

from collections.abc import Callable

listeners: list[Callable[[str, float], None]] = []


def report(activity: str, share_done: float) -> None:
    for listener in listeners:
        listener(activity, share_done)
