"""Notices and progress, both on standard error."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from rulebase._core import progress
from rulebase._core.messages import notices
from rulebase.render.terminal.layout import Paragraph, show

if TYPE_CHECKING:
    from rich.console import RenderableType

# Work that has not reported for this long has moved on to a step that does not report.
_STALE_SECONDS = 2.0


def say(message: str, style: str = "") -> None:
    """A reader of standard error who has gone away does not stop the work."""
    with suppress(BrokenPipeError):
        show([Paragraph(message, style)], sys.stderr)


class _Status(logging.Handler):
    """Prints notices and, once started, a progress line below them. The handler's lock covers both."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._latest, self._display = ("", 0.0, -_STALE_SECONDS), ExitStack()
        self._is_drawn = False

    def emit(self, record: logging.LogRecord) -> None:
        self._display.close()
        say(record.getMessage(), "dim" if record.levelno == logging.INFO else "")
        if self._is_drawn:
            self.draw()

    def listen(self, activity: str, share_done: float) -> None:
        self._latest = activity, share_done, time.monotonic()

    def draw(self) -> None:
        from rich.console import Console
        from rich.live import Live

        assert self.lock is not None
        with self.lock:
            live = Live(
                console=Console(stderr=True),
                get_renderable=self._line,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._display.enter_context(live)
            self._is_drawn = True

    def erase(self) -> None:
        self._is_drawn = False
        self._display.close()

    def _line(self) -> "RenderableType":
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        activity, share_done, when = self._latest
        line = Table.grid(padding=(0, 1))
        if time.monotonic() - when < _STALE_SECONDS:
            line.add_row(activity, ProgressBar(1, share_done, width=30), f"{share_done:.0%}")
        else:
            line.add_row("Working", ProgressBar(None, width=30))
        return line


@contextmanager
def reporting(progress_after: float | None) -> Iterator[None]:
    """Show notices and, on a terminal and after so many seconds, the progress."""
    status = _Status()
    with ExitStack() as undo:
        undo.callback(notices.setLevel, notices.level)
        notices.setLevel(logging.INFO)
        notices.addHandler(status)
        undo.callback(notices.removeHandler, status)
        if progress_after is not None and sys.stderr.isatty():
            progress.listeners.append(status.listen)
            timer = threading.Timer(progress_after, status.draw)
            timer.start()
            undo.callback(progress.listeners.remove, status.listen)
            undo.callback(status.erase)
            undo.callback(timer.join)
            undo.callback(timer.cancel)
        yield
