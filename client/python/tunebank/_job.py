"""What a process does as it ends: record what it used, or fail for what it missed."""

import contextlib
import os
import sys

from tunebank._errors import TunebankError
from tunebank._model import Selector
from tunebank._record import Row, entry_of, record, row_of
from tunebank._settings import Settings
from tunebank._transport import Transport


class Job:
    """Collects this process's results and misses, if the settings ask for either."""

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._settings = settings
        self._transport = transport
        self._used: dict[str, Row] = {}
        self._missed: set[str] = set()
        self._unchecked: set[str] = set()
        self._process: int | None = None

    def note_used(self, selector: Selector, config: bytes, time_us: float) -> None:
        if self._settings.record:
            self._finish_at_exit()
            row = row_of(selector, config, time_us)
            self._used[entry_of(row)] = row

    def note_missed(self, selector: Selector) -> None:
        if self._settings.require_hit:
            self._finish_at_exit()
            self._missed.add(entry_of(row_of(selector)))

    def note_unchecked(self, reason: str) -> None:
        """Hits and misses go uncounted, so nobody can say that all were hits."""
        if self._settings.require_hit:
            self._finish_at_exit()
            self._unchecked.add(reason)

    def _finish_at_exit(self) -> None:
        if self._process == os.getpid():
            return
        self._process = os.getpid()
        self._used, self._missed, self._unchecked = {}, set(), set()  # A fork's are its parent's.
        # Unlike atexit, this runs in multiprocessing's children too.
        import multiprocessing.util

        multiprocessing.util.Finalize(None, self._finish, exitpriority=0)

    def _finish(self) -> None:
        if self._used:
            with contextlib.suppress(TunebankError):
                record(self._used.values(), self._settings, self._transport)
        faults = [f"but {reason}" for reason in sorted(self._unchecked)]
        if self._missed:
            faults.append("\n".join([f"and {len(self._missed)} missed:", *sorted(self._missed)]))
        for fault in faults:
            print(f"tunebank: TUNEBANK_REQUIRE_HIT is set, {fault}", file=sys.stderr, flush=True)
        if faults:
            sys.stdout.flush()
            os._exit(1)
