"""Takes the place of Inductor's remote and bundled autotune caches."""

import json
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tunebank._model import Alias, Measurement
from tunebank.plugins import _inductor_graphs, _inductor_kernels, _inductor_workers
from tunebank.plugins._hooks import Plugin, require
from tunebank.plugins._inductor_configs import decode, encode

# `active` is true while the launch plug-in tunes. It stores the final result itself.
tuning = threading.local()


def _alias_of(cache: Any) -> Alias:
    filename, backend_hash = cache.tunebank_kernel
    return _inductor_kernels.alias_of(filename, backend_hash, cache.configs_hash)


def attach(module: ModuleType, plugin: Plugin) -> None:
    cache_class, client = module.AutotuneCache, plugin.client
    require(module, _load_cached_autotuning="best_config configs_hash configs inductor_meta")

    @plugin.wrap(module.AutotuneCacheBundler, "begin_compile", "inductor_meta code")
    def begin_compile(_: object, *args: Any, code: str | None = None, **kwargs: Any) -> None:
        _inductor_graphs.prefetch(plugin, code or "")

    @plugin.wrap(cache_class, "_setup_remote_autotune_cache", "self")
    def leave_redis_out(*args: Any, **kwargs: Any) -> None:
        pass

    @plugin.wrap(cache_class, "create", "inductor_meta filename configs_hash")
    def create(
        original: Callable[..., Any], inductor_meta: Any, filename: str, configs_hash: str
    ) -> Any:
        cache = original(inductor_meta, filename, configs_hash) or cache_class(configs_hash)
        # Plain strings, because jobs without Tunebank unpickle this object too.
        cache.tunebank_kernel = (filename, inductor_meta.get("backend_hash"))
        return cache

    @plugin.wrap(cache_class, "read_best", "self inductor_meta configs")
    def read_best(
        original: Callable[..., Any], cache: Any, inductor_meta: Any, configs: Any
    ) -> Any:
        with plugin.guard():
            filename = cache.tunebank_kernel[0]
            text = _inductor_workers.stored_config(
                client, filename, lambda: _alias_of(cache).tuning_hash
            )
            if text and (config := decode(text, cache.configs_hash, configs, inductor_meta)):
                # From PyTorch 2.13, save_cache_artifacts keeps remote hits too.
                if hasattr(cache, "_record_artifact"):
                    cache._record_artifact(json.loads(text))
                return config
        return original(cache, inductor_meta, configs)

    @plugin.wrap(
        cache_class, "save", "self config time_taken_ns found_by_coordesc triton_cache_hash"
    )
    def save(original: Callable[..., Any], cache: Any, *args: Any, **kwargs: Any) -> None:
        original(cache, *args, **kwargs)
        if getattr(tuning, "active", False) or not hasattr(cache, "tunebank_kernel"):
            return
        # Nothing names this kernel, so it is stored as PyTorch without the plug-in would store it.
        with plugin.guard():
            if not _inductor_kernels.find(client, cache.tunebank_kernel[0]).is_left_out:
                value = encode(cache.configs_hash, *args, **kwargs)
                client.put(None, Measurement(value), alias=_alias_of(cache))
