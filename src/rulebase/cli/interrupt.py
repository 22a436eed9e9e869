"""Ctrl-C, or a signal to terminate, ends the process within a second, whatever it is doing.

Python runs a handler only between bytecodes, so not inside the compiler or a long Polars call. A watchdog thread
therefore gives the main thread a moment to clean up, and then ends the process itself. That is safe because every
file is replaced atomically.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from rulebase.state.storage.files import TERMINATING, discard_own_drafts

_GRACE_SECONDS = 0.5
_CLEAR_LINE_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"


def status_after(signal_number: int) -> int:
    """The exit status that shells give a process which this signal has ended."""
    return 128 + signal_number


def _leave(signal_number: int, _frame: object = None) -> NoReturn:
    discard_own_drafts()
    if os.isatty(2):
        with suppress(OSError):  # The terminal may have hung up.
            os.write(2, _CLEAR_LINE_AND_SHOW_CURSOR)
    os._exit(status_after(signal_number))


def _watch(signals: socket.socket, handled: list[signal.Signals]) -> None:
    while number := signals.recv(1):
        if number[0] in handled:
            time.sleep(_GRACE_SECONDS)
            _leave(number[0])


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    # A shell's background job ignores Ctrl-C, and one under nohup a hangup.
    handled = [number for number in (signal.SIGINT, *TERMINATING) if signal.getsignal(number) != signal.SIG_IGN]
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> NoReturn:
        received.append(number)
        # Inside a callback from C, such as the compiler's, the exception would only be printed.
        sys.unraisablehook = lambda _: _leave(number)
        raise KeyboardInterrupt

    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    threading.Thread(target=_watch, args=[receiver, handled], daemon=True).start()
    for number in handled:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        # An interrupted import can surface as any other exception.
        if received:
            _leave(received[0])
        for number in handled:
            signal.signal(number, _leave)
