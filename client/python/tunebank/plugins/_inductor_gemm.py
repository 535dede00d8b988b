"""Shares the timings by which Inductor picks among a GEMM's templates and library kernels.

The config is every choice's time, because Inductor weighs them again when it fuses epilogues.
"""

import ast
import functools
import json
import math
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from tunebank._client import Client
from tunebank._model import Measurement, Selector
from tunebank.plugins import _facts, _inductor_kernels
from tunebank.plugins._hooks import Guard, require, wrap

# `collective` is true while ranks must benchmark together, so that none may skip it or wait.
_thread = threading.local()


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


def _selector_of(choices: list[Any], op: str, inputs: str, hint: object) -> Selector | None:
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
    signature["choices"] = _facts.short_hash(*exact, *sorted(_name_of(each) for each in choices))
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


def _encode(op: str, timings: dict[Any, float]) -> Measurement:
    by_key = {_name_of(choice): time for choice, time in timings.items()}
    config = {key: time if math.isfinite(time) else None for key, time in by_key.items()}
    results = {key.encode(): time for key, time in by_key.items()}
    winner = min(results, key=results.__getitem__)
    title = f"Inductor chose a kernel for {op}"
    return _facts.measurement_of(title, _facts.compact_json(config), winner, results)


def _decode(text: bytes, choices: list[Any]) -> dict[Any, float] | None:
    """None unless there is a time for each choice, and one of them ran."""
    try:
        stored = json.loads(text)
        timings = {choice: float(stored[_name_of(choice)] or math.inf) for choice in choices}
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return timings if any(map(math.isfinite, timings.values())) else None


def attach(module: ModuleType, client: Client) -> None:
    selector_cache = module.AlgorithmSelectorCache
    require(
        selector_cache,
        lookup="self choices op inputs benchmark hint_override",
        do_autotuning="self",
    )

    @wrap(selector_cache, "do_autotuning")
    def do_autotuning(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        _thread.collective = kwargs.get("is_collective", False)
        try:
            return original(*args, **kwargs)
        finally:
            _thread.collective = False

    @wrap(selector_cache, "lookup")
    def lookup(
        original: Callable[..., dict[Any, float]],
        cache: Any,
        choices: list[Any],
        op: str,
        inputs: str,
        benchmark: Any,
        hint_override: object = None,
    ) -> dict[Any, float]:
        own: dict[Any, float] = {}
        benchmarked = False

        def watched(*args: Any, **kwargs: Any) -> Any:
            nonlocal benchmarked
            benchmarked = True
            return benchmark(*args, **kwargs)

        def locally() -> dict[Any, float]:
            return original(cache, choices, op, inputs, benchmark and watched, hint_override)

        def tune() -> Measurement:
            own.update(guard.theirs(locally))
            return _encode(op, own)

        with Guard() as guard:
            shared = not (
                module.config.force_disable_caches or getattr(_thread, "collective", False)
            )
            if (
                shared
                and choices
                and (selector := _selector_of(choices, op, inputs, hint_override))
            ):
                # With no benchmark, Inductor only asks whether it can skip compiling the choices.
                text = (
                    client.lookup(selector).config
                    if benchmark is None
                    else client.get_or_tune(
                        selector,
                        tune,
                        accept=lambda t: bool(_decode(t, choices)),
                        prepare=lambda: guard.theirs(_facts.drain_gpu),
                        was_measured=lambda: benchmarked,
                    )
                )
                if timings := _decode(text, choices):
                    return timings
        return own or locally()
