"""Ctrl-C ends the process within a second, whatever it is doing.

Python raises KeyboardInterrupt only between bytecodes, so not inside the compiler or a long Polars call. A
watchdog thread therefore gives the main thread a moment to clean up, and then ends the process itself. That is
safe because every file is replaced atomically.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

INTERRUPTED = 130
_GRACE_SECONDS = 0.5
_CLEAR_LINE_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"


def _leave(*_: object) -> NoReturn:
    if os.isatty(2):
        os.write(2, _CLEAR_LINE_AND_SHOW_CURSOR)
    os._exit(INTERRUPTED)


def _watch(signals: socket.socket) -> None:
    while number := signals.recv(1):
        if number[0] == signal.SIGINT:
            time.sleep(_GRACE_SECONDS)
            _leave()


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # As in a shell's background job.
        yield
        return
    interrupted = threading.Event()

    def interrupt(*_: object) -> NoReturn:
        interrupted.set()
        # Inside a callback from C, such as the compiler's, the exception would only be printed.
        sys.unraisablehook = _leave
        raise KeyboardInterrupt

    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    threading.Thread(target=_watch, args=[receiver], daemon=True).start()
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        # An interrupted import can surface as any other exception.
        if interrupted.is_set():
            _leave()
        signal.signal(signal.SIGINT, _leave)
