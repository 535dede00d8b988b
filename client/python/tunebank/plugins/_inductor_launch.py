"""Settles a kernel's config at its first launch, which is when Inductor would benchmark."""

import contextlib
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tunebank._client import Client
from tunebank._errors import TunebankError
from tunebank._model import Measurement
from tunebank.plugins import _facts, _inductor_cache, _inductor_kernels
from tunebank.plugins._hooks import Guard, require, wrap

# The methods that refine a config: the switch of each, and the mark that it leaves.
_REFINEMENTS = {
    "_combo_sequential_autotune": ("combo_tuning_groups", "found_by_combo_autotune"),
    "coordinate_descent_tuning": ("coordinate_descent_tuning", "found_by_coordesc"),
}


def _name_of(config: Any) -> bytes:
    options = {"num_warps": config.num_warps, "num_stages": config.num_stages}
    return _facts.compact_json(config.kwargs | options)


def _failures_of(autotuner: Any) -> dict[bytes, str]:
    """Why candidates did not compile. It travels with the autotuner from a worker."""
    failures: dict[bytes, str] = vars(autotuner).setdefault("tunebank_failures", {})
    return failures


class _FirstLaunch:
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
        tunable = self._cache is not None or len(autotuner.launchers) > 1
        if not tunable or not autotuner.filename or self._meta.get("force_disable_caches"):
            return
        kernel = _inductor_kernels.find(client, autotuner.filename)
        if kernel.selector is None:
            return
        alias = self._cache and _inductor_kernels.alias_of(
            autotuner.filename, self._meta.get("backend_hash"), self._cache.configs_hash
        )
        selector, answer = kernel.selector, kernel.answer
        stock = alias and kernel.unnamed.get(alias.tuning_hash)
        if kernel.is_users:
            stock = None  # It may have been tuned for other arguments.
            selector = _inductor_kernels.with_arguments(
                selector, [*self._args, *self._kwargs.values()]
            )
            with contextlib.suppress(TunebankError):
                answer = client.lookup(selector)

        if not answer.hit and stock and self._adopt(stock):
            client.share(selector, Measurement(stock), accept=self._adopt, alias=alias)
        elif not answer.hit and not self._has_stages_left():
            # It came from a local cache, and nothing says that it is still any good.
            client.note_unshared(selector, self._encode(0))
        else:
            client.get_or_tune(
                selector,
                self._tune,
                accept=self._adopt,
                known=answer,
                prepare=lambda: self._guard.theirs(_facts.drain_gpu),
                alias=alias,
            )

    def _adopt(self, text: bytes) -> bool:
        """Switches to a stored config, unless it does not compile or fit."""
        autotuner = self._autotuner
        offered = [launcher.config for launcher in autotuner.launchers]
        config = _inductor_cache.decode(text, None, offered, self._meta)
        if config is None:
            return False
        name = _name_of(config)
        launcher = next(
            (each for each in autotuner.launchers if _name_of(each.config) == name), None
        )
        if launcher is None:
            try:
                autotuner._ensure_kernel_loaded()
                with autotuner.lock:
                    compiled = autotuner._precompile_config(config)
                    launcher = compiled.make_launcher()
            except Exception:
                return False
            autotuner.compile_results.append(compiled)
        autotuner._release_static_launchers_except(launcher)
        autotuner.launchers = [launcher]
        if any(_name_of(result.config) == name for result in autotuner.compile_results):
            autotuner._prune_compile_results_to_launcher(launcher)
        # What is stored is the end of every stage of tuning.
        launcher.config.found_by_coordesc = launcher.config.found_by_combo_autotune = True
        return True

    def _tune(self) -> Measurement:
        autotuner = self._autotuner
        results: dict[bytes, float | str] = {}
        bench = autotuner.bench

        def timed(launcher: Any, *args: Any, **kwargs: Any) -> float:
            milliseconds: float = bench(launcher, *args, **kwargs)
            reason = autotuner.benchmark_failure_reasons.get(launcher)
            results[_name_of(launcher.config)] = reason.name.lower() if reason else milliseconds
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
            _name_of(autotuner.launchers[0].config),
            {**_failures_of(autotuner), **results},
        )

    def _encode(self, tuning_ns: int) -> bytes:
        [launcher] = self._autotuner.launchers
        return _inductor_cache.encode(
            self._cache.configs_hash if self._cache else "",
            launcher.config,
            tuning_ns,
            found_by_coordesc=bool(self._meta.get("coordinate_descent_tuning")),
            triton_cache_hash=launcher.cache_hash,
        )

    def _has_stages_left(self) -> bool:
        launchers = self._autotuner.launchers
        return len(launchers) > 1 or any(self._needs(stage) for stage in _REFINEMENTS)

    def _needs(self, stage: str) -> bool:
        switch, done = _REFINEMENTS[stage]
        config = self._autotuner.launchers[0].config
        return bool(self._meta.get(switch)) and not getattr(config, done, False)

    def _run_each_stage(self) -> None:
        """The stages of CachingAutotuner.run, which then finds nothing left to do."""
        autotuner, args, kwargs = self._autotuner, self._args, self._kwargs
        if len(autotuner.launchers) > 1:
            autotuner.autotune_to_one_config(*args, **kwargs)
        for stage in filter(self._needs, _REFINEMENTS):
            autotuner.launchers = [
                getattr(autotuner, stage)(autotuner.launchers[0], *args, **kwargs)
            ]


def _keep_failures(autotuner_class: Any) -> None:
    @wrap(autotuner_class, "_precompile_config")
    def precompile(
        original: Callable[..., Any], autotuner: Any, cfg: Any, *args: Any, **kwargs: Any
    ) -> Any:
        try:
            return original(autotuner, cfg, *args, **kwargs)
        except Exception as error:
            _failures_of(autotuner)[_name_of(cfg)] = f"{type(error).__name__}: {error}"
            raise

    @wrap(autotuner_class, "_make_launcher")
    def make_launcher(original: Callable[..., Any], autotuner: Any, compile_result: Any) -> Any:
        made = original(autotuner, compile_result)
        with Guard():
            if error := made[1]:
                _failures_of(autotuner)[_name_of(compile_result.config)] = (
                    f"{type(error).__name__}: {error}"
                )
        return made


def _survive_bad_results(module: ModuleType) -> None:
    """If a cached config does not compile or load, goes back to the kernel's own candidates."""
    offered: dict[str, list[Any]] = {}

    @wrap(module, "check_autotune_cache")
    def check(
        original: Callable[..., Any], configs: Any, filename: str, *args: Any, **kwargs: Any
    ) -> Any:
        offered[filename] = configs
        return original(configs, filename, *args, **kwargs)

    @wrap(module.CachingAutotuner, "precompile")
    def precompile(original: Callable[..., Any], autotuner: Any, *args: Any, **kwargs: Any) -> Any:
        info = autotuner.autotune_cache_info or {}
        candidates = offered.pop(autotuner.filename, None)
        if info.get("autotune_cache_state") != "hit":
            return original(autotuner, *args, **kwargs)
        # They travel with the autotuner, because a worker compiles and its parent loads.
        candidates = vars(autotuner).setdefault("tunebank_candidates", candidates)
        try:
            return original(autotuner, *args, **kwargs)
        except Exception:
            if not candidates:
                raise
        autotuner._ensure_kernel_loaded()
        autotuner.configs, autotuner.compile_results, autotuner.launchers = candidates, [], []
        info["autotune_cache_state"] = "miss"
        return original(autotuner, *args, **kwargs)

    @wrap(module.CachingAutotuner, "recheck_autotune_cache")
    def recheck(original: Callable[..., None], autotuner: Any, *args: Any, **kwargs: Any) -> None:
        # If this fails, the autotuner keeps the kernels that it was cached with.
        with contextlib.suppress(Exception):
            original(autotuner, *args, **kwargs)


def attach(module: ModuleType, client: Client) -> None:
    require(
        module, get_caching_autotuner_plugins="autotuner", check_autotune_cache="configs filename"
    )
    require(module.CachingAutotunerPlugin, pre_dispatch="self autotuner args stream")
    require(
        module.CachingAutotuner,
        autotune_to_one_config="self args",
        bench="self launcher",
        coordinate_descent_tuning="self launcher",
        _combo_sequential_autotune="self launcher",
        _ensure_kernel_loaded="self",
        _make_launcher="self compile_result",
        _precompile_config="self cfg",
        precompile="self",
        recheck_autotune_cache="self",
        _prune_compile_results_to_launcher="self launcher",
        _release_static_launchers_except="self keep_launcher",
    )
    base: Any = module.CachingAutotunerPlugin

    class Plugin(base):  # type: ignore[misc]
        settled = False

        def pre_dispatch(self, autotuner: Any, *args: Any, stream: Any, **kwargs: Any) -> Any:
            if not self.settled:
                self.settled = True
                with Guard() as guard:
                    _FirstLaunch(autotuner, guard, args, kwargs).settle(client)
            return module.DEFER

    @wrap(module, "get_caching_autotuner_plugins")
    def plugins(original: Callable[..., list[Any]], autotuner: Any) -> list[Any]:
        return [*original(autotuner), Plugin()]

    _keep_failures(module.CachingAutotuner)
    _survive_bad_results(module)
