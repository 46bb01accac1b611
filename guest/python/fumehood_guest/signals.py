"""Lets signals interrupt the code, but never the interpreter's own work around it."""

import _signal  # type: ignore[import-not-found]  # `signal` wraps each number in an enum, slowly.
import _thread
import select
from collections.abc import Callable
from typing import Any

ALL = frozenset(_signal.valid_signals())


class Gate:
    """Holds the code's signal mask and SIGINT handler while the code is not running."""

    def __init__(self) -> None:
        self._main_thread = _thread.get_ident()
        self._mask: set[int] | None = None
        self._handler: Any = None
        self._interrupted = False

    def close(self) -> None:
        """A handler may raise from this call. Calling it again then finishes the job."""
        if self._mask is None:
            self._mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, ())
        _signal.pthread_sigmask(_signal.SIG_SETMASK, ALL)
        # The mask is not enough, since any other thread can take a signal for this one.
        if self._handler is None:
            self._handler = _signal.getsignal(_signal.SIGINT)
        if self._handler is not None:
            _signal.signal(_signal.SIGINT, self._note_interrupt)

    def open(self) -> None:
        """Delivers what arrived since `close`."""
        handler, mask, self._handler, self._mask = self._handler, self._mask, None, None
        try:
            if handler is not None:
                _signal.signal(_signal.SIGINT, handler)
        finally:
            if mask is not None:
                _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
        if self._interrupted:
            self._interrupted = False
            _signal.raise_signal(_signal.SIGINT)

    def shield(self, action: Callable[[], object]) -> None:
        if self._mask is not None or _thread.get_ident() != self._main_thread:
            action()
            return
        try:
            self.close()
            action()
        finally:
            self.open()

    def idle_until_readable(self, file: int, *, was_busy: bool) -> None:
        """Runs the code's other handlers meanwhile, so that no old alarm fails the next run."""
        events = select.poll()
        events.register(file, select.POLLIN)
        if was_busy and events.poll(0):
            return  # The request has been waiting, so an interrupt that came since is meant for it.
        while True:
            try:
                try:
                    _signal.pthread_sigmask(_signal.SIG_SETMASK, self._mask or ())
                    events.poll()
                finally:
                    _signal.pthread_sigmask(_signal.SIG_SETMASK, ALL)
            except BaseException:
                continue  # A handler raised, and there is no run to report it to.
            self._interrupted = False
            return

    def _note_interrupt(self, _number: int, _frame: object) -> None:
        self._interrupted = True


def wait_for(number: int) -> None:
    _signal.sigwait((number,))


def discard_pending() -> None:
    for number in _signal.sigpending():
        _signal.sigtimedwait((number,), 0)


gate = Gate()
