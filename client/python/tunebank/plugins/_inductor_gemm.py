"""Shares the timings by which Inductor picks among a GEMM's templates and library kernels.

The config is every choice's time, because Inductor weighs them again when it fuses epilogues.
"""

import ast
import contextlib
import functools
import json
import math
import sys
import threading
from collections.abc import Callable, Set
from pathlib import Path
from types import ModuleType
from typing import Any

from tunebank._errors import TunebankError
from tunebank._model import Answer, Measurement, Selector
from tunebank._tuner import Tuner
from tunebank.plugins import _facts, _inductor_kernels
from tunebank.plugins._hooks import Guard, Plugin

# The milliseconds of each of Inductor's choices.
_Timings = dict[Any, float]

# `collective` is true while ranks must benchmark together, so that none may skip it or wait.
_thread = threading.local()
# Where a choice keeps all that were offered with it, before any failed to compile.
_OFFERED = "tunebank_offered"


@functools.cache
def _source_hash(path: str) -> str:
    """Inductor names a module after its content, so one reading of a path is enough."""
    return _facts.short_hash(_inductor_kernels.portable(Path(path).read_text()))


def _name_of(choice: Any) -> str:
    """Like its hash_key, which for a Triton template differs with the device index."""
    key: str = choice.hash_key()
    path = getattr(getattr(choice, "bmreq", None), "module_path", None)
    if path is None:
        return key
    return f"{key.partition('-')[0]}-{_source_hash(path)}"


def _offered_with(choices: list[Any]) -> list[str]:
    """The choices' names, with those of their siblings that Inductor dropped for not compiling.

    It looks timings up before it compiles and again after, and both must use one key.
    """
    siblings = getattr(choices[0], _OFFERED, choices)
    compiled = [each for each in siblings if not getattr(each, "failed", False)]
    return [_name_of(each) for each in (siblings if compiled == choices else choices)]


def _selector_of(names: list[str], op: str, inputs: str, hint: object) -> Selector | None:
    torch = sys.modules["torch"]
    # Each input is its device, dtype, sizes, strides and offset.
    tensors = ast.literal_eval(inputs)
    on_cpu = all(tensor[0] == "cpu" for tensor in tensors)
    hardware = _facts.cpu() if on_cpu else _facts.gpu(torch.cuda.current_device())
    if not hardware.arch:
        return None
    signature = {
        f"in{place}": ":".join(
            [dtype.removeprefix("torch."), "x".join(map(str, numbers[: len(numbers) // 2]))]
        )
        for place, (_, dtype, *numbers) in enumerate(tensors)
    }
    exact = [inputs, str(hint), torch.compiler.config.cache_key_tag]
    signature["choices"] = _facts.short_hash(*exact, *sorted(names))
    signature["precision"] = torch.get_float32_matmul_precision()
    return Selector(
        producer="inductor",
        kernel=op,
        signature=signature,
        arch=hardware.arch,
        device=hardware.device,
        compute_units=hardware.compute_units,
        toolchain=_facts.versions("torch") if on_cpu else _facts.versions("torch", "triton"),
    )


def _times_in(config: bytes) -> dict[str, float]:
    """By name. Empty if the config is malformed."""
    try:
        return {name: float(time or math.inf) for name, time in json.loads(config).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return {}


class _Choosing(Tuner):
    """Finds the `timings` of some choices."""

    def __init__(
        self, op: str, choices: list[Any], look_up: Callable[[bool], _Timings], guard: Guard
    ) -> None:
        """`look_up` reads the local cache, and benchmarks on a miss if its argument is true."""
        self._op, self._choices, self._look_up, self._guard = op, choices, look_up, guard
        self.names = _offered_with(choices)
        self.timings: _Timings = {}

    def identify(self, config: bytes) -> bytes:
        """The choice that wins."""
        times = _times_in(config)
        return min(times, key=times.__getitem__).encode() if times else config

    def adopt(self, answer: Answer) -> bool:
        times = _times_in(answer.config)
        timings = {each: times[name] for each in self._choices if (name := _name_of(each)) in times}
        if len(timings) < len(self._choices) or not any(map(math.isfinite, timings.values())):
            return False
        self.timings = timings
        return True

    def recall(self, revoked: Set[bytes]) -> bytes | None:
        timings = self._guard.theirs(self._look_up, False)
        return self._choose(timings, revoked).config if len(timings) == len(self._choices) else None

    def prepare(self) -> bool:
        return self._guard.theirs(_facts.drain_gpu)

    def tune(self, revoked: Set[bytes]) -> Measurement:
        return self._choose(self._guard.theirs(self._look_up, True), revoked)

    def _choose(self, timings: _Timings, revoked: Set[bytes]) -> Measurement:
        allowed = {
            choice: math.inf if _name_of(choice).encode() in revoked else time
            for choice, time in timings.items()
        }
        self.timings = allowed if any(map(math.isfinite, allowed.values())) else timings
        times = dict.fromkeys(self.names, math.inf)
        times |= {_name_of(choice): time for choice, time in self.timings.items()}
        config = _facts.compact_json(
            {name: time if math.isfinite(time) else None for name, time in times.items()}
        )
        results = {name.encode(): time for name, time in times.items()}
        title = f"Inductor chose a kernel for {self._op}"
        return _facts.measurement_of(title, config, self.identify(config), results)


def attach(module: ModuleType, plugin: Plugin) -> None:
    selector_cache, client = module.AlgorithmSelectorCache, plugin.client

    @plugin.wrap(selector_cache, "__call__", "self name choices")
    def select(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        outer = getattr(_thread, "collective", False)
        _thread.collective = outer or kwargs.get("is_collective", False)
        try:
            return original(*args, **kwargs)
        finally:
            _thread.collective = outer

    def is_shared(op: str) -> bool:
        collective = getattr(_thread, "collective", False)
        return not (
            collective or module.config.force_disable_caches or client.settings.excludes(op)
        )

    @plugin.wrap(selector_cache, "lookup", "self choices op inputs benchmark")
    def lookup(
        original: Callable[..., _Timings],
        cache: Any,
        choices: list[Any],
        op: str,
        inputs: str,
        benchmark: Any,
        **options: Any,
    ) -> _Timings:
        def look_up(may_benchmark: bool) -> _Timings:
            return original(
                cache, choices, op, inputs, benchmark if may_benchmark else None, **options
            )

        if not (choices and is_shared(op)):
            return look_up(True)
        with plugin.guard() as guard:
            # With no benchmark, Inductor only asks whether it can skip compiling the choices.
            if not benchmark:
                for choice in (offered := list(choices)):
                    setattr(choice, _OFFERED, offered)
            choosing = _Choosing(op, choices, look_up, guard)
            selector = _selector_of(choosing.names, op, inputs, options.get("hint_override"))
            if selector and benchmark:
                client.settle(selector, choosing)
            elif selector:
                with contextlib.suppress(TunebankError):
                    choosing.adopt(client.prefetch([selector])[0][0])
            if choosing.timings:
                return choosing.timings
        return look_up(True)
