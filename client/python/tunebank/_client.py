import contextlib
import itertools
import operator
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from tunebank._breaker import Breaker
from tunebank._debug import distortion
from tunebank._errors import TunebankError, give_up, warn_once
from tunebank._frozen import FrozenSet
from tunebank._job import Job
from tunebank._lease import turn_to_tune
from tunebank._messages import messages
from tunebank._model import Alias, Answer, Candidate, Measurement, Selector
from tunebank._settings import Settings
from tunebank._transport import Transport
from tunebank._tuner import FunctionTuner, Tuner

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
        tuple(message.revoked_configs),
        tuple(
            Candidate(each.config, each.time_us, (each.reason or "failed") if each.outcome else "")
            for each in message.candidates
        ),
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

    @property
    def job(self) -> Job:
        return self._job

    @property
    def breaker(self) -> Breaker:
        return self._transport.breaker

    def get_or_tune(
        self,
        selector: Selector,
        tune: Callable[[], Measurement],
        *,
        accept: Callable[[bytes], bool] = lambda config: True,
    ) -> bytes:
        """The config to use.

        On a miss, one client in the fleet calls its `tune` and stores the result, while the others
        wait for it; all get the same config. A stored config that `accept` refuses is tuned anew
        and replaced. If the server fails, and is not back within two timeouts, `tune` is called.
        """
        return self.settle(selector, FunctionTuner(tune, accept))

    def settle(
        self,
        selector: Selector,
        tuner: Tuner,
        *,
        known: Answer | None = None,
        alias: Alias | None = None,
    ) -> bytes:
        """get_or_tune, for the plug-ins. `known` is an answer that was looked up earlier."""
        answer = known or Answer()
        if known is None:
            with contextlib.suppress(TunebankError):
                [answer], _ = self.prefetch([selector], with_candidates=tuner.wants_candidates)
        revoked: set[bytes] = set()

        def adopt(offered: Answer) -> bool:
            revoked.update(map(tuner.identify, offered.revoked_configs))
            usable = offered.hit and tuner.identify(offered.config) not in revoked
            if adopted := usable and tuner.adopt(offered):
                self._job.note_used(selector, offered.config, offered.time_us)
            return adopted

        if adopt(answer):
            return answer.config
        if recalled := tuner.recall(revoked):
            self._job.note_missed(selector)
            self._job.note_used(selector, recalled, 0)
            return recalled
        with contextlib.ExitStack() as lease:
            # Nobody should wait for a result that will not be stored, or cannot win.
            if not (answer.hit or self._settings.bundle or distortion()) and tuner.prepare():
                turn = turn_to_tune(self._transport, selector, self._settings.patience)
                if (awaited := lease.enter_context(turn)) and adopt(answer := _to_answer(awaited)):
                    return answer.config
            self._job.note_missed(selector)
            started = time.monotonic()
            own = tuner.tune(revoked)
            if tuner.identify(own.config) in revoked:
                warn_once(f"{selector.kernel} runs a revoked config, because tuning found no other")
                return own.config
            own = replace(own, tuning_seconds=own.tuning_seconds or time.monotonic() - started)
            return self.share(selector, own, adopt, alias, "replace" if answer.hit else "keep")

    def share(
        self,
        selector: Selector,
        own: Measurement,
        adopt: Callable[[Answer], bool] = lambda answer: True,
        alias: Alias | None = None,
        mode: Mode = "keep",
    ) -> bytes:
        """Offers a result, and returns the config to use: another's that won, if it is adopted."""
        winner = None
        with contextlib.suppress(TunebankError):
            winner = self._put(selector, own, mode, alias, patient=True)
            if own.log:
                self.add_trace(selector, own.log.encode(errors="replace"), "tuning.log")
        if winner and (
            winner.config == own.config or adopt(Answer("exact", winner.config, winner.time_us))
        ):
            self._job.note_used(selector, winner.config, winner.time_us)
            return winner.config
        if not distortion():
            self._job.note_used(selector, own.config, own.time_us)
        return own.config

    def lookup(self, selector: Selector, *, fallback: bool = False) -> Answer:
        """With `fallback`, another toolchain's or a sibling device's result will do."""
        return self.lookup_many([selector], fallback=fallback)[0]

    def lookup_many(self, selectors: Sequence[Selector], *, fallback: bool = False) -> list[Answer]:
        """In one call, with one answer for each selector."""
        return self.prefetch(selectors, fallback=fallback, patient=False)[0]

    def prefetch(
        self,
        selectors: Sequence[Selector],
        file_hashes: Sequence[str] = (),
        *,
        fallback: bool = False,
        with_candidates: bool = False,
        patient: bool = True,
    ) -> tuple[list[Answer], dict[Alias, Answer]]:
        """The same, with what PyTorch without the plug-in stored under these file hashes.

        If it is `patient`, it waits out a short outage as get_or_tune does.
        """
        if not self._settings.bundle:
            return self._ask(
                selectors,
                patient,
                file_hashes=file_hashes,
                allow_fallback=fallback,
                with_candidates=with_candidates,
            )
        frozen = self._frozen_set()
        known = [frozen.lookup(selector) for selector in selectors]
        asked = [each for each, answer in zip(selectors, known, strict=True) if answer is None]
        replies = iter(
            self._ask(asked, patient, bundle=frozen.ref, allow_fallback=fallback)[0]
            if asked
            else ()
        )
        return [next(replies) if answer is None else answer for answer in known], {}

    def _ask(
        self, selectors: Sequence[Selector], patient: bool, **fields: object
    ) -> tuple[list[Answer], dict[Alias, Answer]]:
        api = messages()
        queries = []
        for _, group in itertools.groupby(selectors, _ENVIRONMENT_OF):
            run = list(group)
            keys = [each.key_fields() for each in run]
            queries.append({"environment": run[0].environment_fields(), "keys": keys})
        request = api.LookupRequest(queries=queries, **fields)
        reply = self._transport.call("Lookup", request, api.LookupResponse, patient=patient)
        if len(reply.answers) != len(selectors):
            give_up("the server sent the wrong number of answers")
        unnamed = {
            Alias(each.alias.file_hash, each.alias.tuning_hash): Answer(
                "exact" if each.config else "miss",
                each.config,
                revoked_configs=tuple(each.revoked_configs),
            )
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
        return self._put(selector, measurement, mode, alias, patient=False)

    def _put(
        self,
        selector: Selector | None,
        measurement: Measurement,
        mode: Mode,
        alias: Alias | None,
        patient: bool,
    ) -> Measurement | None:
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
            "Put", request, api.PutResponse, patient=patient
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
