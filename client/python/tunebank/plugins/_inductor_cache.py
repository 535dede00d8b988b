"""Takes the place of Inductor's remote and bundled autotune caches."""

import json
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tunebank._client import Client
from tunebank._model import Alias, Measurement
from tunebank.plugins import _inductor_graphs, _inductor_kernels, _inductor_workers
from tunebank.plugins._hooks import Guard, require, wrap

# `active` is true while the launch plug-in tunes. It stores the final result itself.
tuning = threading.local()


def encode(configs_hash: str, *save_args: Any, **save_kwargs: Any) -> bytes:
    """The value that stock PyTorch would store for these arguments of AutotuneCache.save."""
    from torch._inductor.runtime.autotune_cache import AutotuneCache

    class Capture(dict[str, Any]):
        def put(self, key: str, data: Any) -> None:
            self[key] = data

    capture = Capture()
    cache = AutotuneCache(configs_hash, remote_cache=(capture, "value"))
    AutotuneCache.save.__wrapped__(cache, *save_args, **save_kwargs)
    return json.dumps(capture["value"]).encode()


def decode(text: bytes, configs_hash: str | None, configs: list[Any], meta: Any) -> Any:
    """A triton.Config with the parameters of `configs`, or None.

    If `configs_hash` is given, the value must be for those very candidates.
    """
    from torch._inductor.runtime.autotune_cache import _load_cached_autotuning

    try:
        data = json.loads(text)
        config = _load_cached_autotuning(data, configs_hash or data["configs_hash"], configs, meta)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if config is None or any(config is offered for offered in configs):
        return config
    # Inductor drops an XBLOCK that the kernel does not take, and descent may add options.
    complete = set(config.kwargs) >= set(configs[0].kwargs) - {"XBLOCK"}
    values = [config.num_warps, config.num_stages, *config.kwargs.values()]
    return config if complete and not any(isinstance(v, list | dict) for v in values) else None


def _alias_of(cache: Any) -> Alias:
    filename, backend_hash = cache.tunebank_kernel
    return _inductor_kernels.alias_of(filename, backend_hash, cache.configs_hash)


def attach(module: ModuleType, client: Client) -> None:
    cache_class, bundler = module.AutotuneCache, module.AutotuneCacheBundler
    require(
        cache_class,
        create="inductor_meta filename configs_hash",
        read_best="self inductor_meta configs",
        save="self config time_taken_ns found_by_coordesc triton_cache_hash",
        _setup_remote_autotune_cache="self",
    )
    require(bundler, begin_compile="inductor_meta code")
    require(module, _load_cached_autotuning="best_config configs_hash configs inductor_meta")

    @wrap(bundler, "begin_compile")
    def begin_compile(_: object, *args: Any, code: str | None = None, **kwargs: Any) -> None:
        _inductor_graphs.prefetch(client, code or "")

    @wrap(cache_class, "_setup_remote_autotune_cache")
    def leave_redis_out(*args: Any, **kwargs: Any) -> None:
        pass

    @wrap(cache_class, "create")
    def create(
        original: Callable[..., Any], inductor_meta: Any, filename: str, configs_hash: str
    ) -> Any:
        cache = original(inductor_meta, filename, configs_hash) or cache_class(configs_hash)
        # Plain strings, because jobs without Tunebank unpickle this object too.
        cache.tunebank_kernel = (filename, inductor_meta.get("backend_hash"))
        return cache

    @wrap(cache_class, "read_best")
    def read_best(
        original: Callable[..., Any], cache: Any, inductor_meta: Any, configs: Any
    ) -> Any:
        with Guard():
            filename = cache.tunebank_kernel[0]
            text = _inductor_workers.stored_config(
                client, filename, lambda: _alias_of(cache).tuning_hash
            )
            if text and (config := decode(text, cache.configs_hash, configs, inductor_meta)):
                cache._record_artifact(json.loads(text))
                return config
        return original(cache, inductor_meta, configs)

    @wrap(cache_class, "save")
    def save(original: Callable[..., Any], cache: Any, *args: Any, **kwargs: Any) -> None:
        original(cache, *args, **kwargs)
        if getattr(tuning, "active", False) or not hasattr(cache, "tunebank_kernel"):
            return
        # Nothing names this kernel, so it is stored as stock PyTorch would store it.
        with Guard():
            alias = _alias_of(cache)
            client.put(None, Measurement(encode(cache.configs_hash, *args, **kwargs)), alias=alias)
