"""Shares the results of triton.autotune."""

import contextlib
import math
import threading
from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from tunebank._client import Client
from tunebank._errors import TunebankError
from tunebank._model import Answer, Measurement, Selector
from tunebank._tuner import Tuner
from tunebank.plugins import _collectives, _facts, _triton_keys
from tunebank.plugins._hooks import Guard, Plugin, entry_point, require
from tunebank.plugins._triton_keys import name_of

_MOST_SUGGESTIONS = 100

# `kwargs` are those of the call that is being tuned. Triton keeps only the positional arguments.
_thread = threading.local()


class _NotOnDiskError(Exception):
    pass


def _median(times: Any) -> float:
    """A benchmarker gives the median and two quantiles, or one number."""
    return float(times[0] if isinstance(times, list | tuple) else times)


@dataclass
class _Call:
    """A call whose key the Autotuner has not met yet."""

    tuner: Any
    key: Any
    configs: list[Any]
    kwargs: dict[str, Any]
    # Triton's own.
    bench: Callable[[], None]
    check_disk_cache: Callable[..., Any]
    benchmarked: bool = False

    def benchmark(self) -> None:
        self.benchmarked = True
        self.bench()

    def through_disk_cache(self, on_miss: Callable[[], None]) -> None:
        """Skips the cache unless the user has switched it on."""
        if vars(self.tuner).get("cache_results"):
            self.check_disk_cache(self.tuner, self.key, self.configs, on_miss)
        else:
            on_miss()

    def tune_as_triton_would(self) -> None:
        self.through_disk_cache(self.benchmark)

    def waits_for_other_ranks(self) -> bool:
        tuner = self.tuner
        hooks = [tuner.pre_hook, tuner.post_hook, *(config.pre_hook for config in self.configs)]
        return (
            not _collectives.is_tritons_own(tuner._do_bench)
            or any(map(_collectives.hook_communicates, hooks))
            or _collectives.kernel_communicates(_triton_keys.layers_of(tuner)[-1].src)
        )


class _Tuning(Tuner):
    """Fills an Autotuner's `cache` and `configs_timings` for one key."""

    wants_candidates = True

    def __init__(self, call: _Call, selector: Selector, client: Client, guard: Guard) -> None:
        self._call, self._tuner = call, call.tuner
        self._selector, self._client, self._guard = selector, client, guard
        self._offered = {name_of(config): config for config in reversed(call.configs)}
        self._failures: dict[bytes, str] = {}

    def adopt(self, answer: Answer) -> bool:
        config = self._offered.get(answer.config)
        if config is None or not self._loads(config):
            return False
        self._tuner.cache[self._call.key] = config
        if not self._call.benchmarked:
            times = {each.config: each.time_us for each in answer.candidates if not each.failure}
            times[answer.config] = answer.time_us
            # Only the median is stored, so it stands for the two quantiles as well.
            self._tuner.configs_timings = {
                each: [times.get(name_of(each), math.inf) / 1000] * 3 for each in self._call.configs
            }
            # The rest is what the job could count on after a tuning of its own.
            self._tuner.bench_time = 0.0
            arguments = self._tuner.nargs | self._call.kwargs | config.all_kwargs()
            self._guard.theirs(self._tuner.pre_hook, arguments, reset_only=True)
        return True

    def recall(self, revoked: Set[bytes]) -> bytes | None:
        def refuse() -> None:
            raise _NotOnDiskError

        try:
            self._guard.theirs(self._call.through_disk_cache, refuse)
        except _NotOnDiskError:
            return None
        times = {each: _median(its) for each, its in self._tuner.configs_timings.items()}
        best = min(
            times, key=lambda each: (math.isinf(times[each]), name_of(each) in revoked, times[each])
        )
        self._tuner.cache[self._call.key] = best
        return name_of(best)

    def prepare(self) -> bool:
        return self._guard.theirs(_facts.drain_gpu)

    def tune(self, revoked: Set[bytes]) -> Measurement:
        tuner = self._tuner
        allowed = [name for name in self._offered if name not in revoked]
        suggested = self._suggested(allowed)
        if suggested or revoked or self._failures:
            # Triton's disk cache is left out, since it would take skipped configs for failures.
            tried = self._watch(self._call.benchmark, [suggested, allowed, list(self._offered)])
        else:
            tried = self._watch(self._call.tune_as_triton_would, [])
        results: dict[bytes, float | str] = {name: _median(its) for name, its in tried.items()}
        winner = name_of(tuner.cache[self._call.key])
        title = f"Triton tuned {tuner.base_fn.__name__} for {self._call.key}"
        if suggested and (untried := len(self._offered) - len(tried)):
            title += f", with the suggested configs alone; {untried} others were not tried"
        measurement = _facts.measurement_of(title, winner, winner, results | self._failures)
        return replace(measurement, failure=self._failures.get(winner, ""))

    def _loads(self, config: Any) -> bool:
        """Compiles and loads the kernel, as its launch is about to."""
        tuner, kwargs = self._tuner, self._call.kwargs | config.all_kwargs()
        try:
            if config.pre_hook:  # It may set the block shapes of tensor descriptors.
                config.pre_hook(tuner.nargs | kwargs)
            kernel = tuner.fn.run(*tuner.nargs.values(), **kwargs | {"warmup": True})
            (kernel.result() if hasattr(kernel, "result") else kernel)._init_handles()
        except Exception as error:
            # Triton keeps a kernel that was loaded and then refused, and would launch it next time.
            if type(error).__name__ == "OutOfResources":
                self._failures[name_of(config)] = f"OutOfResources: {error}"
            return False
        return True

    def _suggested(self, allowed: list[bytes]) -> list[bytes]:
        """The configs to benchmark first, if the user has asked for that."""
        settings = self._client.settings
        if settings.suggest and not settings.bundle:
            with contextlib.suppress(TunebankError):
                names = [
                    each.config for each in self._client.suggest(self._selector, _MOST_SUGGESTIONS)
                ]
                return [name for name in names if name in allowed][: settings.suggest]
        return []

    def _watch(self, run: Callable[[], None], tiers: list[list[bytes]]) -> dict[bytes, Any]:
        """Calls `run`, Triton's own tuning, and keeps the reasons for failures that it drops.

        With `tiers`, it benchmarks no further than the first in which a config works. Returns the
        times of those that it tried.
        """
        tuner = self._tuner
        bench, do_bench = tuner._bench, tuner.do_bench
        tried: dict[bytes, Any] = dict.fromkeys(self._failures, math.inf)

        def watched_bench(*args: Any, config: Any, **meta: Any) -> Any:
            def watched_do_bench(*call: Any, **options: Any) -> Any:
                try:
                    return do_bench(*call, **options)
                except Exception as error:
                    self._failures[name_of(config)] = f"{type(error).__name__}: {error}"
                    raise

            tuner.do_bench = watched_do_bench
            times = tried[name_of(config)] = bench(*args, config=config, **meta)
            return times

        def best_so_far() -> Any:
            return min(tried.values(), key=_median, default=math.inf)

        def tiered_bench(*args: Any, config: Any, **meta: Any) -> Any:
            for tier in tiers:
                if math.isinf(_median(best_so_far())):
                    for name in [name for name in tier if name not in tried]:
                        watched_bench(*args, config=self._offered[name], **meta)
            if math.isfinite(_median(times := tried.get(name_of(config), math.inf))):
                return times
            best = best_so_far()  # Triton compares the times, so they must be of one type.
            return type(best)([math.inf] * 3) if isinstance(best, list | tuple) else math.inf

        tuner._bench = tiered_bench if tiers else watched_bench
        try:
            self._guard.theirs(run)
        finally:
            del tuner._bench
            tuner.do_bench = do_bench
        return tried


def _settle(call: _Call, client: Client, guard: Guard) -> None:
    """Leaves the key unset if its tuning is not shared."""
    *decorators, kernel = _triton_keys.layers_of(call.tuner)
    # Of nested autotuners, only the innermost knows the whole call.
    is_outer = any(hasattr(each, "configs") for each in decorators)
    if is_outer or client.settings.excludes(kernel.__name__):
        return
    first = min(call.configs, key=name_of)
    binding = guard.theirs(_triton_keys.bind, call.tuner, call.kwargs, first)
    selector = _triton_keys.selector_of(call.tuner, call.kwargs, call.configs, binding)
    if selector and call.waits_for_other_ranks():
        client.job.note_missed(selector)
    elif selector:
        client.settle(selector, _Tuning(call, selector, client, guard))


def attach(module: ModuleType, plugin: Plugin) -> None:
    tuner_class = module.Autotuner
    require(tuner_class, _bench="self args config")

    @plugin.wrap(tuner_class, "prune_configs", "self kwargs")
    def prune_configs(original: Callable[..., Any], tuner: Any, kwargs: Any) -> Any:
        configs = list(original(tuner, kwargs))  # The user's pruning may give any iterable.
        if kwargs.get("grid") is not None:  # Else this is a warm-up, and nothing is tuned.
            _thread.kwargs = kwargs
        return configs

    @plugin.wrap(tuner_class, "check_disk_cache", "self tuning_key configs bench_fn")
    def check_disk_cache(
        original: Callable[..., Any], tuner: Any, key: Any, configs: list[Any], bench: Any
    ) -> bool:
        call = _Call(tuner, key, configs, vars(_thread).pop("kwargs", {}), bench, original)
        with plugin.guard() as guard:
            _settle(call, plugin.client, guard)
        if key not in tuner.cache:
            call.tune_as_triton_would()
        return not call.benchmarked

    @entry_point
    def asks_a_cache(tuner: Any) -> bool:
        """Triton calls check_disk_cache only if this is true. The user's choice is kept beneath."""
        if plugin.active:
            return not module.knobs.runtime.interpret
        return bool(vars(tuner).get("cache_results"))

    @entry_point
    def keep_choice(tuner: Any, chosen: bool) -> None:
        vars(tuner)["cache_results"] = chosen

    tuner_class.cache_results = property(asks_a_cache, keep_choice)
