"""Ctrl-C, SIGTERM and a full disk all end a sweep cleanly, with a word on how to resume."""

import errno
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from depool_stats.errors import OperationError

RESUME = "What has finished is kept. Run the same command again to resume."
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def stoppable() -> Iterator[None]:
    stopped = False

    def stop(_signal: int, _frame: object) -> None:
        nonlocal stopped
        if not stopped:  # a second signal must not cut the cleaning up short
            stopped = True
            raise KeyboardInterrupt

    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for each in _SIGNALS:
                if signal.getsignal(each) not in (signal.SIG_IGN, None):
                    handlers.callback(signal.signal, each, signal.signal(each, stop))
        try:
            yield
        except BaseException as error:
            # Ray and importlib may turn the interruption into an error of their own.
            if stopped or isinstance(error, KeyboardInterrupt):
                raise KeyboardInterrupt(f"Stopped. {RESUME}") from None
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                where = f" that holds {error.filename}" if error.filename else ""
                raise OperationError(f"The disk{where} is full. Make room. {RESUME}") from error
            raise
