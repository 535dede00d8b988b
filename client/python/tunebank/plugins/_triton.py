"""Shares the results of triton.autotune."""

import contextlib
import inspect
import math
import re
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import Any

from tunebank._client import Client
from tunebank._errors import TunebankError
from tunebank._model import Measurement, Selector
from tunebank.plugins import _facts
from tunebank.plugins._hooks import Guard, require, wrap

_UNREADABLE = re.compile(r"[^\w.+=<>/:-]")
_LONGEST_VALUE = 200
_MOST_SUGGESTIONS = 100


def _source_hash(function: Any, callers: tuple[Any, ...] = ()) -> str:
    """Like Triton's cache key of a kernel and all that it calls, but without line numbers."""
    from triton.language.core import constexpr
    from triton.runtime import jit

    if any(function is caller for caller in callers):
        return "recursion"
    base: Any = jit.DependenciesFinder

    class Finder(base):  # type: ignore[misc]
        def _update_hash(self, callee: Any) -> None:
            inner = _source_hash(callee, (*callers, function))
            self.hasher.update(f"{inner}{getattr(callee, 'noinline', False)}".encode())

    nonlocals = inspect.getclosurevars(function.fn).nonlocals
    finder = Finder(function.__name__, function.__globals__, nonlocals, function.src)
    finder.visit(function.parse())
    constants = sorted(
        f"{name}={value}"
        for (name, _), (value, _) in finder.used_global_vals.items()
        if isinstance(value, constexpr)
    )
    return _facts.short_hash(finder.ret, *constants)


def _name_of(config: Any) -> bytes:
    return _facts.compact_json(config.all_kwargs())


def _readable(value: object) -> str:
    """As it is if that is plain; else as much as is plain, and a hash of it all."""
    text = str(value)
    plain = _UNREADABLE.sub("_", text)[:_LONGEST_VALUE]
    return text if text and plain == text else f"{plain}#{_facts.short_hash(text)[:12]}"


def _selector_of(
    module: Any, tuner: Any, key: tuple[Any, ...], configs: list[Any]
) -> Selector | None:
    driver = module.driver.active
    arch = _facts.arch_of(driver.get_current_target().arch)
    if not arch:
        return None
    function = tuner.fn
    while not isinstance(function, module.JITFunction):
        function = function.fn
    # The key is the values of the tuning arguments that were passed, then each tensor's dtype.
    names = [name for name in tuner.keys if name in tuner.arg_names]
    signature = {name: _readable(value) for name, value in zip(names, key, strict=False)}
    if dtypes := key[len(names) :]:
        signature["@dtypes"] = _readable(
            "/".join(str(each).removeprefix("torch.") for each in dtypes)
        )
    switches = str(sorted(module.get_cache_invalidating_env_vars().items()))
    signature["@source"] = _facts.short_hash(_source_hash(function), switches)
    signature["@candidates"] = _facts.short_hash(
        *sorted(_name_of(each).decode() for each in configs)
    )
    hardware = _facts.gpu(driver.get_current_device())
    return Selector(
        producer="triton",
        kernel=function.__name__,
        signature=signature,
        arch=arch,
        device=hardware.device,
        compute_units=hardware.compute_units,
        toolchain=_facts.versions("triton"),
    )


def _suggested(client: Client, selector: Selector, offered: dict[bytes, Any]) -> list[Any]:
    """The only configs to benchmark, if the user has asked for that and there are any."""
    if not client.settings.suggest or client.settings.bundle:
        return []
    with contextlib.suppress(TunebankError):
        names = [each.config for each in client.suggest(selector, _MOST_SUGGESTIONS)]
        return [offered[name] for name in names if name in offered][: client.settings.suggest]
    return []


def _median(times: Any) -> float:
    """A benchmarker gives the median and two quantiles, or one number."""
    return float(times[0] if isinstance(times, list | tuple) else times)


def _measure(
    tuner: Any, key: tuple[Any, ...], run: Callable[[], object], suggested: list[Any]
) -> Measurement:
    """Calls `run`, Triton's own tuning, and keeps the reasons for failures that it drops.

    If one of `suggested` works, the other configs are not benchmarked.
    """
    failures: dict[bytes, str] = {}
    tried_first: dict[bytes, Any] = {}
    skipped: set[bytes] = set()
    bench, do_bench = tuner._bench, tuner.do_bench

    def watched_bench(*args: Any, config: Any, **meta: Any) -> Any:
        def watched_do_bench(*call: Any, **options: Any) -> Any:
            try:
                return do_bench(*call, **options)
            except Exception as error:
                failures[_name_of(config)] = f"{type(error).__name__}: {error}"
                raise

        tuner.do_bench = watched_do_bench
        return bench(*args, config=config, **meta)

    def sparing_bench(*args: Any, config: Any, **meta: Any) -> Any:
        for each in () if tried_first else suggested:
            tried_first[_name_of(each)] = watched_bench(*args, config=each, **meta)
        name = _name_of(config)
        if name in tried_first:
            return tried_first[name]
        for times in tried_first.values():
            if math.isfinite(_median(times)):
                skipped.add(name)
                return type(times)([math.inf] * 3) if isinstance(times, list | tuple) else math.inf
        return watched_bench(*args, config=config, **meta)

    tuner._bench = sparing_bench
    try:
        run()
    finally:
        del tuner._bench
        tuner.do_bench = do_bench
    results: dict[bytes, float | str] = {
        _name_of(config): _median(times)
        for config, times in tuner.configs_timings.items()
        if _name_of(config) not in skipped
    }
    winner = _name_of(tuner.cache[key])
    title = f"Triton tuned {tuner.base_fn.__name__} for {key}"
    if skipped:
        title += f", with the suggested configs alone; {len(skipped)} others were not tried"
    measurement = _facts.measurement_of(title, winner, winner, results | failures)
    return replace(measurement, failure=failures.get(winner, ""))


def attach(module: ModuleType, client: Client) -> None:
    tuner_class = module.Autotuner
    require(
        tuner_class, check_disk_cache="self tuning_key configs bench_fn", _bench="self args config"
    )

    # Triton calls check_disk_cache only if this is true. The user's own choice is kept beneath it.
    tuner_class.cache_results = property(
        lambda tuner: not module.knobs.runtime.interpret,
        lambda tuner, chosen: vars(tuner).__setitem__("cache_results", chosen),
    )

    @wrap(tuner_class, "check_disk_cache")
    def _(
        original: Callable[..., Any], tuner: Any, key: Any, configs: list[Any], bench: Any
    ) -> bool:
        benchmarked = False

        def benchmark() -> None:
            nonlocal benchmarked
            benchmarked = True
            bench()

        def locally() -> None:
            if vars(tuner).get("cache_results"):
                original(tuner, key, configs, benchmark)
            else:
                benchmark()

        with Guard() as guard:
            if selector := _selector_of(module, tuner, key, configs):
                offered = {_name_of(config): config for config in reversed(configs)}

                def tune() -> Measurement:
                    suggested = _suggested(client, selector, offered)
                    # Triton's disk cache would take the skipped configs for failures.
                    run = benchmark if suggested else locally
                    return _measure(tuner, key, lambda: guard.theirs(run), suggested)

                chosen = client.get_or_tune(
                    selector,
                    tune,
                    accept=offered.__contains__,
                    prepare=lambda: guard.theirs(_facts.drain_gpu),
                    was_measured=lambda: benchmarked,
                )
                tuner.cache[key] = offered[chosen]
        if key not in tuner.cache:
            locally()
        return not benchmarked
