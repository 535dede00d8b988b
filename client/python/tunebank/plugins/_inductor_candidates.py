"""Remembers a kernel's candidates, which Inductor forgets once a cache has given it one config."""

import contextlib
import copy
import os
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tunebank.plugins._hooks import Plugin
from tunebank.plugins._inductor_configs import name_of

# The marks that stages of tuning leave on a config.
MARKS = ("found_by_combo_autotune", "found_by_coordesc")

# By the base name of the kernel's file.
_candidates: dict[str, list[Any]] = {}
# `rechecking` is true while Inductor offers only what a cached graph has compiled.
_thread = threading.local()


def failures_of(autotuner: Any) -> dict[bytes, str]:
    """Why candidates did not compile. It travels with the autotuner from a worker."""
    failures: dict[bytes, str] = vars(autotuner).setdefault("tunebank_failures", {})
    return failures


def load_source(autotuner: Any) -> None:
    """An autotuner from a worker or a cached graph has left its kernel's Python behind."""
    if autotuner.fn.fn is None:
        autotuner.fn = autotuner._reload_kernel().fn


def start_over(autotuner: Any) -> None:
    """Leaves the autotuner as if no cache had hit, and it had compiled nothing yet."""
    load_source(autotuner)  # That offers the candidates, unless this process has seen them.
    configs = copy.deepcopy(_candidates[os.path.basename(autotuner.filename)])
    for config in configs:
        for mark in MARKS:
            vars(config).pop(mark, None)
        if "XBLOCK" not in autotuner.fn.arg_names:
            config.kwargs.pop("XBLOCK", None)
    autotuner.configs, autotuner.compile_results, autotuner.launchers = configs, [], []
    autotuner.autotune_cache_info = {"autotune_cache_state": "miss", "num_configs": len(configs)}


def _note_failure(autotuner: Any, config: Any, error: Exception) -> None:
    failures_of(autotuner)[name_of(config)] = f"{type(error).__name__}: {error}"


def _keep_failures(autotuner_class: Any, plugin: Plugin) -> None:
    @plugin.wrap(autotuner_class, "_precompile_config", "self cfg")
    def compile_config(
        original: Callable[..., Any], autotuner: Any, cfg: Any, *args: Any, **kwargs: Any
    ) -> Any:
        try:
            return original(autotuner, cfg, *args, **kwargs)
        except Exception as error:
            _note_failure(autotuner, cfg, error)
            raise

    # Before PyTorch 2.13, why a candidate did not load is lost.
    if hasattr(autotuner_class, "_make_launcher"):

        @plugin.wrap(autotuner_class, "_make_launcher", "self compile_result")
        def make_launcher(original: Callable[..., Any], autotuner: Any, compiled: Any) -> Any:
            made = original(autotuner, compiled)
            with plugin.guard():
                if error := made[1]:
                    _note_failure(autotuner, compiled.config, error)
            return made


def attach(module: ModuleType, plugin: Plugin) -> None:
    _keep_failures(module.CachingAutotuner, plugin)

    @plugin.wrap(module, "check_autotune_cache", "configs filename")
    def check(
        original: Callable[..., Any], configs: Any, filename: str, *args: Any, **kwargs: Any
    ) -> Any:
        if filename and not getattr(_thread, "rechecking", False):
            _candidates[os.path.basename(filename)] = configs
        return original(configs, filename, *args, **kwargs)

    @plugin.wrap(module.CachingAutotuner, "recheck_autotune_cache", "self reload_kernel_from_src")
    def recheck(
        original: Callable[..., None], autotuner: Any, reload_kernel_from_src: Callable[[], Any]
    ) -> None:
        def reload() -> Any:
            _thread.rechecking = False
            return reload_kernel_from_src()

        _thread.rechecking = True
        # If this fails, the autotuner keeps the kernels that it was cached with.
        with contextlib.suppress(Exception):
            original(autotuner, reload)
        _thread.rechecking = False

    @plugin.wrap(module.CachingAutotuner, "precompile", "self")
    def precompile(original: Callable[..., Any], autotuner: Any, *args: Any, **kwargs: Any) -> Any:
        """If a cached config does not compile or load, goes back to the kernel's candidates."""
        try:
            return original(autotuner, *args, **kwargs)
        except Exception:
            if (autotuner.autotune_cache_info or {}).get("autotune_cache_state") != "hit":
                raise
        with plugin.guard():
            start_over(autotuner)
        return original(autotuner, *args, **kwargs)
