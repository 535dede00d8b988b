"""Keeps a job from waiting for a sick server more than once.

The C++ client has the same rules, and tests/e2e/test_client_cases.py holds both to them.
"""

import math
import threading
import time
import weakref
from collections.abc import Callable
from typing import NamedTuple

from tunebank._settings import Settings

# An outage is waited out for this many timeouts from the failed call's start, so that a job loses
# less than two; and never for longer than _LONGEST_WAIT.
_TIMEOUTS_TO_WAIT = 1.8
_LONGEST_WAIT = 1.8
_SHORTEST_PROBE_INTERVAL = 0.05
_MOST_DOUBLINGS = 4
_ALL_CALLS = ""


class Failure(NamedTuple):
    text: str
    started: float  # The call, by time.monotonic.
    timed_out: bool


class Breaker:
    """A circuit breaker for one endpoint. Thread-safe.

    A failed call starts an outage, during which calls fail at once. A background thread probes the
    server, and the outage ends with its first answer. A server may also answer probes while it
    fails real calls. After two such failures in a row, that kind of call is paused or, if it timed
    out, all calls are.
    """

    def __init__(self, settings: Settings, probe: Callable[[], bool]) -> None:
        """`probe` is a method that tells whether the server answers. Its object is not kept."""
        self._settings = settings
        self._probe = weakref.WeakMethod(probe)
        self._peer: Breaker | None = None
        self._changed = threading.Condition()
        self._outage: Failure | None = None
        self._wait_until = self._recovered_at = -math.inf
        self._has_answered = False
        # By kind of call: the failures in a row that no outage explains.
        self._strikes: dict[str, int] = {}
        self._pauses: dict[str, tuple[float, Failure]] = {}

    def pair_with(self, peer: "Breaker") -> None:
        """For two endpoints of one server: after a timeout on either, both must answer a probe."""
        self._peer, peer._peer = peer, self
        if (outage := peer._outage) and outage.timed_out:
            self._begin_outage(None, outage)
            # The time to wait may be over already, but a healthy endpoint needs very little.
            self._wait_until = max(self._wait_until, time.monotonic() + _SHORTEST_PROBE_INTERVAL)

    def check(self, kind: str) -> Failure | None:
        """The failure that keeps this kind of call from being made."""
        for scope in (_ALL_CALLS, kind):
            if (pause := self._pauses.get(scope)) and time.monotonic() < pause[0]:
                return pause[1]
        return self._outage

    def note_answer(self, kind: str) -> None:
        self._has_answered = True
        self._strikes.pop(kind, None)

    def note_failure(self, kind: str, failure: Failure) -> None:
        self._begin_outage(kind, failure)
        if self._peer and failure.timed_out:
            self._peer._begin_outage(None, failure)

    def await_recovery(self) -> bool:
        """Waits for the end of an outage that has only just begun. False if it goes on."""
        with self._changed:
            seconds = max(0, self._wait_until - time.monotonic())
            return self._changed.wait_for(lambda: self._outage is None, seconds)

    def _begin_outage(self, kind: str | None, failure: Failure) -> None:
        with self._changed:
            # Calls that were in flight together count as one failure.
            if self._outage or failure.started < self._recovered_at:
                return
            self._outage = failure
            # A server that refuses the very first call is not restarting.
            if self._has_answered or failure.timed_out:
                self._wait_until = min(
                    failure.started + _TIMEOUTS_TO_WAIT * self._settings.timeout,
                    time.monotonic() + _LONGEST_WAIT,
                )
        threading.Thread(
            target=self._watch, args=(kind, failure), name="tunebank-probe", daemon=True
        ).start()

    def _watch(self, kind: str | None, failure: Failure) -> None:
        started, is_first = time.monotonic(), True
        while (probe := self._probe()) and not probe():
            probe, is_first = None, False
            interval = max(_SHORTEST_PROBE_INTERVAL, (time.monotonic() - started) / 10)
            time.sleep(min(interval, self._settings.pause))
        with self._changed:
            if kind and is_first:
                self._count_strike(kind, failure)
            self._outage, self._recovered_at = None, time.monotonic()
            self._changed.notify_all()

    def _count_strike(self, kind: str, failure: Failure) -> None:
        strikes = self._strikes[kind] = self._strikes.get(kind, 0) + 1
        if strikes >= 2:
            seconds = self._settings.pause * 2 ** min(strikes - 2, _MOST_DOUBLINGS)
            scope = _ALL_CALLS if failure.timed_out else kind
            self._pauses[scope] = (time.monotonic() + seconds, failure)
