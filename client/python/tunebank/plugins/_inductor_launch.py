"""Settles a kernel's config at its first launch, which is when Inductor would benchmark."""

import contextlib
import math
import time
from collections.abc import Callable, Set
from dataclasses import replace
from types import MethodType, ModuleType
from typing import Any

from tunebank._client import Client
from tunebank._errors import TunebankError
from tunebank._model import Answer, Measurement
from tunebank._tuner import Tuner
from tunebank.plugins import _facts, _inductor_cache, _inductor_candidates, _inductor_kernels
from tunebank.plugins._hooks import Guard, Plugin, entry_point, require
from tunebank.plugins._inductor_configs import decode, encode, name_in, name_of

# The methods that refine a config: the switch of each, and the mark that it leaves.
_REFINEMENTS = {
    "_combo_sequential_autotune": ("combo_tuning_groups", "found_by_combo_autotune"),
    "coordinate_descent_tuning": ("coordinate_descent_tuning", "found_by_coordesc"),
}
_NEVER_REFINED = ("FIXED", "TEMPLATE", "USER_AUTOTUNE")


class _FirstLaunch(Tuner):
    """Leaves a CachingAutotuner with one launcher: that of the fleet's winner."""

    def __init__(self, autotuner: Any, guard: Guard, args: Any, kwargs: Any) -> None:
        self._autotuner = autotuner
        self._meta = autotuner.inductor_meta
        self._guard = guard
        self._args, self._kwargs = args, kwargs
        self._cache = getattr(autotuner.save_cache_hook, "__self__", None)

    def settle(self, client: Client) -> None:
        autotuner = self._autotuner
        if not autotuner.launchers:
            self._guard.theirs(autotuner.precompile)
        if self._cache is None and not self._has_stages_left():
            return
        kernel = _inductor_kernels.find(client, autotuner.filename)
        if kernel.selector is None or kernel.is_left_out:
            return
        alias = self._cache and _inductor_kernels.alias_of(
            autotuner.filename, self._meta.get("backend_hash"), self._cache.configs_hash
        )
        selector, answer = kernel.selector, kernel.answer
        unnamed = kernel.unnamed.get(alias.tuning_hash, Answer()) if alias else Answer()
        if kernel.is_users:
            unnamed = replace(unnamed, config=b"")  # It may have been tuned for other arguments.
            selector = _inductor_kernels.with_arguments(
                selector, [*self._args, *self._kwargs.values()]
            )
            with contextlib.suppress(TunebankError):
                [answer], _ = client.prefetch([selector])
        if not answer.hit:
            revoked = (*answer.revoked_configs, *unnamed.revoked_configs)
            answer = replace(answer, revoked_configs=revoked)
            usable = unnamed.hit and name_in(unnamed.config) not in map(name_in, revoked)
            if usable and self.adopt(unnamed):
                client.share(selector, Measurement(unnamed.config), self.adopt, alias)
                return
        client.settle(selector, self, known=answer, alias=alias)

    def identify(self, config: bytes) -> bytes:
        return name_in(config)

    def adopt(self, answer: Answer) -> bool:
        autotuner = self._autotuner
        offered = [launcher.config for launcher in autotuner.launchers]
        config = decode(answer.config, None, offered, self._meta)
        if config is None:
            return False
        name = name_of(config)
        launcher = next(
            (each for each in autotuner.launchers if name_of(each.config) == name), None
        )
        if launcher is None:
            try:
                _inductor_candidates.load_source(autotuner)
                with autotuner.lock:
                    compiled = autotuner._precompile_config(config)
                    launcher = compiled.make_launcher()
            except Exception:
                return False
            autotuner.compile_results.append(compiled)
        # From PyTorch 2.13, the losers are unloaded and dropped.
        if hasattr(autotuner, "_release_static_launchers_except"):
            autotuner._release_static_launchers_except(launcher)
            if any(name_of(result.config) == name for result in autotuner.compile_results):
                autotuner._prune_compile_results_to_launcher(launcher)
        autotuner.launchers = [launcher]
        # What is stored is the end of every stage of tuning.
        for mark in _inductor_candidates.MARKS:
            setattr(launcher.config, mark, True)
        return True

    def recall(self, revoked: Set[bytes]) -> bytes | None:
        """Inductor has read its local cache, or a cached graph, as it loaded the kernel."""
        if self._has_stages_left() or name_of(self._autotuner.launchers[0].config) in revoked:
            return None
        return self._encode(0)

    def prepare(self) -> bool:
        return self._guard.theirs(_facts.drain_gpu)

    def tune(self, revoked: Set[bytes]) -> Measurement:
        autotuner = self._autotuner
        if all(name_of(each.config) in revoked for each in autotuner.launchers):
            _inductor_candidates.start_over(autotuner)
            self._guard.theirs(autotuner.precompile)
        # The first wins a tie, even among those that are infinitely slow.
        autotuner.launchers.sort(key=lambda each: name_of(each.config) in revoked)
        results: dict[bytes, float | str] = {}
        bench = autotuner.bench

        def timed(launcher: Any, *args: Any, **kwargs: Any) -> float:
            name = name_of(launcher.config)
            if name in revoked:
                return math.inf
            milliseconds: float = bench(launcher, *args, **kwargs)
            reason = getattr(autotuner, "benchmark_failure_reasons", {}).get(launcher)
            results[name] = reason.name.lower() if reason else milliseconds
            return milliseconds

        started = time.time_ns()
        autotuner.bench, _inductor_cache.tuning.active = timed, True
        try:
            self._guard.theirs(self._run_each_stage)
        finally:
            del autotuner.bench
            _inductor_cache.tuning.active = False
        return _facts.measurement_of(
            f"Inductor tuned {self._meta.get('kernel_name')}",
            self._encode(time.time_ns() - started),
            name_of(autotuner.launchers[0].config),
            {**_inductor_candidates.failures_of(autotuner), **results},
        )

    def _encode(self, tuning_ns: int) -> bytes:
        [launcher] = self._autotuner.launchers
        return encode(
            self._cache.configs_hash if self._cache else "",
            launcher.config,
            tuning_ns,
            found_by_coordesc=bool(self._meta.get("coordinate_descent_tuning")),
            triton_cache_hash=launcher.cache_hash,
        )

    def _has_stages_left(self) -> bool:
        return len(self._autotuner.launchers) > 1 or any(map(self._needs, _REFINEMENTS))

    def _needs(self, stage: str) -> bool:
        switch, done = _REFINEMENTS[stage]
        config = self._autotuner.launchers[0].config
        refinable = self._autotuner.heuristic_type.name not in _NEVER_REFINED
        return refinable and bool(self._meta.get(switch)) and not getattr(config, done, False)

    def _run_each_stage(self) -> None:
        """The stages of CachingAutotuner.run, which then finds nothing left to do."""
        autotuner, args, kwargs = self._autotuner, self._args, self._kwargs
        if len(autotuner.launchers) > 1:
            autotuner.autotune_to_one_config(*args, **kwargs)
        for stage in filter(self._needs, _REFINEMENTS):
            autotuner.launchers = [
                getattr(autotuner, stage)(autotuner.launchers[0], *args, **kwargs)
            ]
        for mark in _inductor_candidates.MARKS:
            setattr(autotuner.launchers[0].config, mark, True)


def attach(module: ModuleType, plugin: Plugin) -> None:
    autotuner_class = module.CachingAutotuner
    require(
        autotuner_class,
        autotune_to_one_config="self args",
        bench="self launcher",
        coordinate_descent_tuning="self launcher",
        run="self args stream",
    )
    _inductor_candidates.attach(module, plugin)

    @entry_point
    def run(autotuner: Any, *args: Any, **kwargs: Any) -> Any:
        """Stands before an autotuner's own `run` for one launch, so later ones cost nothing."""
        if vars(autotuner).pop("run", None) and plugin.active:
            launch = {k: v for k, v in kwargs.items() if k not in ("stream", "benchmark_run")}
            with plugin.guard() as guard:
                _set_allocator(autotuner)
                _FirstLaunch(autotuner, guard, args, launch).settle(plugin.client)
        return autotuner.run(*args, **kwargs)

    def await_first_launch(
        original: Callable[..., None], autotuner: Any, *args: Any, **kwargs: Any
    ) -> None:
        original(autotuner, *args, **kwargs)
        with plugin.guard():
            caches_are_off = autotuner.inductor_meta.get("force_disable_caches")
            if autotuner.filename and not (caches_are_off or autotuner.triton_interpret):
                autotuner.run = MethodType(run, autotuner)

    def state_without_run(autotuner: Any) -> dict[str, Any]:
        """Jobs without Tunebank unpickle autotuners too. This outlasts a step aside."""
        return {name: value for name, value in state_of(autotuner).items() if name != "run"}

    state_of, autotuner_class.__getstate__ = autotuner_class.__getstate__, state_without_run
    plugin.wrap(autotuner_class, "__init__", "self")(await_first_launch)
    plugin.wrap(autotuner_class, "__setstate__", "self state")(await_first_launch)


def _set_allocator(autotuner: Any) -> None:
    """As `run` does before it benchmarks: some kernels need scratch memory."""
    import torch
    import triton

    def allocate(size: int, align: int, stream: int | None) -> Any:
        return torch.empty(size, dtype=torch.int8, device=autotuner.device_props.type)

    triton.set_allocator(allocate)
