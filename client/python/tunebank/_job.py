"""What a process does as it ends: record what it used, or fail for what it missed."""

import contextlib
import os
import sys
from pathlib import Path

from tunebank._errors import TunebankError
from tunebank._model import Selector
from tunebank._record import Row, entry_of, record, row_of
from tunebank._settings import Settings
from tunebank._transport import Transport

# Names a file where a job's processes list their faults for the first of them. Nobody looks at the
# exit status of a pool's workers.
_FAULTS_FILE = "TUNEBANK_FAULTS_FILE"
_UNCHECKED = "but "


class Job:
    """Collects this process's results and misses, if the settings ask for either."""

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._settings = settings
        self._transport = transport
        self._used: dict[str, Row] = {}
        self._faults: set[str] = set()  # Each a miss in JSON, or _UNCHECKED and a reason.
        self._process: int | None = None
        self._first_process: int | None = None
        if settings.require_hit and _FAULTS_FILE not in os.environ:
            import tempfile

            descriptor, os.environ[_FAULTS_FILE] = tempfile.mkstemp(prefix="tunebank-faults-")
            os.close(descriptor)
            self._first_process = os.getpid()
            self._finish_at_exit()

    def note_used(self, selector: Selector, config: bytes, time_us: float) -> None:
        if self._settings.record:
            self._finish_at_exit()
            row = row_of(selector, config, time_us)
            self._used[entry_of(row)] = row

    def note_missed(self, selector: Selector) -> None:
        if self._settings.require_hit:
            self._note_fault(entry_of(row_of(selector)))

    def note_unchecked(self, reason: str) -> None:
        """Hits and misses go uncounted, so nobody can say that all were hits."""
        if self._settings.require_hit:
            self._note_fault(_UNCHECKED + reason)

    def _note_fault(self, fault: str) -> None:
        self._finish_at_exit()
        self._faults.add(fault)
        # The first process may have ended, or be on another machine.
        with contextlib.suppress(OSError, KeyError):
            descriptor = os.open(os.environ[_FAULTS_FILE], os.O_WRONLY | os.O_APPEND)
            with open(descriptor, "w") as file:
                file.write(fault + "\n")

    def _finish_at_exit(self) -> None:
        if self._process == os.getpid():
            return
        self._process = os.getpid()
        self._used, self._faults = {}, set()  # A fork's are its parent's.
        # Unlike atexit, this runs in multiprocessing's children too.
        import multiprocessing.util

        multiprocessing.util.Finalize(None, self._finish, exitpriority=0)

    def _finish(self) -> None:
        if self._used:
            with contextlib.suppress(TunebankError):
                record(self._used.values(), self._settings, self._transport)
        if self._first_process == os.getpid():
            with contextlib.suppress(OSError, KeyError):
                file = Path(os.environ[_FAULTS_FILE])
                self._faults.update(file.read_text().splitlines())
                file.unlink()
        if not self._faults:
            return
        reports = sorted(each for each in self._faults if each.startswith(_UNCHECKED))
        if misses := sorted(self._faults.difference(reports)):
            reports.append("\n".join([f"and {len(misses)} missed:", *misses]))
        for report in reports:
            print(f"tunebank: TUNEBANK_REQUIRE_HIT is set, {report}", file=sys.stderr, flush=True)
        sys.stdout.flush()
        os._exit(1)
