import contextlib
import itertools
import operator
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from tunebank._debug import distortion
from tunebank._errors import TunebankError, give_up, warn_once
from tunebank._frozen import FrozenSet
from tunebank._job import Job
from tunebank._lease import turn_to_tune
from tunebank._messages import messages
from tunebank._model import Alias, Answer, Candidate, Measurement, Selector
from tunebank._settings import Settings
from tunebank._transport import Transport

Mode = Literal["keep", "improve", "replace"]

_MATCHES = dict(enumerate(["miss", "ambiguous", "exact", "compatible", "fallback"]))
_REASONS = dict(
    enumerate(["untuned", "hardware", "toolchain", "required", "ambiguous", "failed", "revoked"], 1)
)
_ENVIRONMENT_OF = operator.attrgetter("device", "compute_units", "toolchain")
_TRACE_PIECE_BYTES = 256 << 10


def _to_answer(message: Any) -> Answer:
    return Answer(
        _MATCHES.get(message.match, "miss"),
        message.config,
        message.time_us,
        tuple(message.unchecked),
        tuple(message.differences),
        _REASONS.get(message.reason, ""),
    )


def _trial_fields(trial: Measurement | Candidate) -> dict[str, Any]:
    return {
        "config": trial.config,
        "time_us": trial.time_us,
        "outcome": "OUTCOME_FAILED" if trial.failure else "OUTCOME_OK",
        "reason": trial.failure,
    }


class Client:
    """The client for compilers. Thread-safe; keep one for the whole process.

    It connects at its first call, and no call outlasts its timeout. A call that gets no answer
    raises TunebankError, except get_or_tune, which tunes instead. The first failure is logged.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings.from_environment()
        self._transport = Transport(self._settings)
        self._job = Job(self._settings, self._transport)
        self._frozen: FrozenSet | TunebankError | None = None

    @property
    def settings(self) -> Settings:
        return self._settings

    def get_or_tune(
        self,
        selector: Selector,
        tune: Callable[[], Measurement],
        *,
        accept: Callable[[bytes], bool] = lambda config: True,
        known: Answer | None = None,
        prepare: Callable[[], None] = lambda: None,
        was_measured: Callable[[], bool] = lambda: True,
        alias: Alias | None = None,
    ) -> bytes:
        """The config to use.

        On a miss, one client in the fleet calls its `tune` and stores the result, while the others
        wait for it; all get the same config. A stored config that `accept` refuses is tuned anew
        and replaced. `known` is an answer that was looked up earlier. `prepare` is called
        before the lease is asked for, and should wait for whatever `tune` would wait for. If
        `was_measured` says that `tune` only read some cache, its result is used but not stored.
        """
        answer = known or Answer()
        if known is None:
            with contextlib.suppress(TunebankError):
                answer = self.lookup(selector)
        with contextlib.ExitStack() as lease:
            # Nobody should wait for a result that will not be stored, or cannot win.
            if not (answer.hit or self._settings.bundle or distortion()):
                prepare()
                turn = turn_to_tune(self._transport, selector, self._settings.patience)
                if (awaited := lease.enter_context(turn)) is not None:
                    answer = _to_answer(awaited)
            if answer.hit and accept(answer.config):
                self._job.note_used(selector, answer.config, answer.time_us)
                return answer.config
            self._job.note_missed(selector)
            mode: Mode = "replace" if answer.hit else "keep"
            started = time.monotonic()
            own = tune()
            if not was_measured():
                self._job.note_used(selector, own.config, 0)
                return own.config
            own = replace(own, tuning_seconds=own.tuning_seconds or time.monotonic() - started)
            return self.share(selector, own, accept=accept, alias=alias, mode=mode)

    def share(
        self,
        selector: Selector,
        own: Measurement,
        *,
        accept: Callable[[bytes], bool] = lambda config: True,
        alias: Alias | None = None,
        mode: Mode = "keep",
    ) -> bytes:
        """Offers a result, and returns the config to use: the winner if `accept` takes it."""
        winner = None
        with contextlib.suppress(TunebankError):
            winner = self.put(selector, own, mode, alias=alias)
            if own.log:
                self.add_trace(selector, own.log.encode(errors="replace"), "tuning.log")
        if winner is None or (winner.config != own.config and not accept(winner.config)):
            winner = own
        if winner is not own or not distortion():
            self._job.note_used(selector, winner.config, winner.time_us)
        return winner.config

    def note_unshared(self, selector: Selector, config: bytes) -> None:
        """For a config that the caller has from elsewhere: counts a miss, and records it."""
        self._job.note_missed(selector)
        self._job.note_used(selector, config, 0)

    def lookup(self, selector: Selector, *, fallback: bool = False) -> Answer:
        """With `fallback`, another toolchain's or a sibling device's result will do."""
        return self.lookup_many([selector], fallback=fallback)[0]

    def lookup_many(self, selectors: Sequence[Selector], *, fallback: bool = False) -> list[Answer]:
        """In one call, with one answer for each selector."""
        return self.prefetch(selectors, (), fallback=fallback)[0]

    def prefetch(
        self, selectors: Sequence[Selector], file_hashes: Sequence[str], *, fallback: bool = False
    ) -> tuple[list[Answer], dict[Alias, bytes]]:
        """The same, with the results that stock PyTorch stored under these file hashes."""
        if self._settings.bundle:
            frozen = self._frozen_set()
            return [frozen.lookup(selector) for selector in selectors], {}
        api = messages()
        queries = []
        for _, group in itertools.groupby(selectors, _ENVIRONMENT_OF):
            run = list(group)
            keys = [each.key_fields() for each in run]
            queries.append({"environment": run[0].environment_fields(), "keys": keys})
        request = api.LookupRequest(
            queries=queries, file_hashes=file_hashes, allow_fallback=fallback
        )
        reply = self._transport.call("Lookup", request, api.LookupResponse)
        if len(reply.answers) != len(selectors):
            give_up("the server sent the wrong number of answers")
        unnamed = {
            Alias(each.alias.file_hash, each.alias.tuning_hash): each.config
            for each in reply.unnamed
        }
        return [_to_answer(each) for each in reply.answers], unnamed

    def suggest(self, selector: Selector, limit: int = 8) -> list[Any]:
        """Configs to benchmark first, as v1.Suggestions. None has been measured for `selector`."""
        api = messages()
        request = api.SuggestRequest(**selector.request_fields(), limit=limit)
        return list(self._transport.call("Suggest", request, api.Suggestions).suggestions)

    def put(
        self,
        selector: Selector | None,
        measurement: Measurement,
        mode: Mode = "keep",
        *,
        alias: Alias | None = None,
    ) -> Measurement | None:
        """Returns the winner that then stands, if there is one. It needs a selector or an alias."""
        if self._settings.bundle:
            raise TunebankError("a job that reads one bundle stores nothing")
        if distorted_by := distortion():
            warn_once(f"{distorted_by} slows kernels down, so what this job tunes will not win")
        api = messages()
        request = api.PutRequest(
            **(selector.request_fields() if selector else {}),
            measurement=_trial_fields(measurement)
            | {
                "candidates": [_trial_fields(each) for each in measurement.candidates],
                "distorted_by": distorted_by,
                "tuning_seconds": measurement.tuning_seconds,
            },
            options={
                "id": os.urandom(8).hex(),
                "mode": f"MODE_{mode.upper()}",
                "writer": self._settings.writer,
            },
            alias=alias._asdict() if alias else None,
        )
        winner = self._transport.call(
            "Put", request, api.PutResponse, write=True
        ).winner.measurement
        return Measurement(winner.config, winner.time_us) if winner.config else None

    def add_trace(self, selector: Selector, text: bytes, name: str) -> str:
        """Attaches a log to an entry, and returns the trace's id."""
        api = messages()
        step = api.AddTraceRequest
        header = selector.request_fields() | {"name": name, "writer": self._settings.writer}
        starts = range(0, len(text), _TRACE_PIECE_BYTES)
        pieces = [step(data=text[start : start + _TRACE_PIECE_BYTES]) for start in starts]
        steps = [step(header=header), *pieces, step(commit=True)]
        seconds = self._settings.timeout + len(pieces) / 20
        return str(self._transport.upload("AddTrace", steps, api.TraceInfo, seconds).id)

    def _frozen_set(self) -> FrozenSet:
        # A failure is final, so that the job's hits and misses do not change midway.
        if self._frozen is None:
            try:
                self._frozen = FrozenSet(self._settings.bundle, self._transport)
            except TunebankError as error:
                self._frozen = error
        if isinstance(self._frozen, TunebankError):
            give_up(str(self._frozen))
        return self._frozen
