"""The config of an Inductor kernel, as a triton.Config and as the JSON that PyTorch stores."""

import inspect
import json
from typing import Any

from tunebank.plugins import _facts

# What PyTorch stores beside a config's parameters.
_BOOKKEEPING = (
    "configs_hash",
    "extra_options",
    "found_by_coordesc",
    "num_buffers_warp_spec",
    "num_consumer_groups",
    "time_taken_ms",
    "triton_cache_hash",
)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def name_of(config: Any) -> bytes:
    options = {"num_warps": config.num_warps, "num_stages": config.num_stages}
    return _facts.compact_json(config.kwargs | options)


def name_in(text: bytes) -> bytes:
    """The name_of a stored config. One that is malformed is its own name."""
    try:
        return _facts.compact_json(
            {name: value for name, value in json.loads(text).items() if name not in _BOOKKEEPING}
        )
    except _MALFORMED:
        return text


def encode(configs_hash: str, *save_args: Any, **save_kwargs: Any) -> bytes:
    """The value that PyTorch would store for these arguments of AutotuneCache.save."""
    from torch._inductor.runtime.autotune_cache import AutotuneCache

    class Capture(dict[str, Any]):
        def put(self, key: str, data: Any) -> None:
            self[key] = data

    capture = Capture()
    cache = AutotuneCache(configs_hash, remote_cache=(capture, "value"))
    inspect.unwrap(AutotuneCache.save)(cache, *save_args, **save_kwargs)
    return json.dumps(capture["value"]).encode()


def decode(text: bytes, configs_hash: str | None, configs: list[Any], meta: Any) -> Any:
    """A triton.Config with the parameters of `configs`, or None.

    If `configs_hash` is given, the value must be for those very candidates.
    """
    from torch._inductor.runtime.autotune_cache import _load_cached_autotuning as load

    try:
        data = json.loads(text)
        expected = configs_hash or data["configs_hash"]
        # Up to PyTorch 2.12, a config that is no candidate loads only as the result of a descent.
        config = load(dict(data), expected, configs, meta) or load(
            data | {"found_by_coordesc": True}, expected, [], {"coordinate_descent_tuning": True}
        )
    except _MALFORMED:
        return None
    if config is None or any(config is offered for offered in configs):
        return config
    # Inductor drops an XBLOCK that the kernel does not take, and descent may add options.
    complete = set(config.kwargs) >= set(configs[0].kwargs) - {"XBLOCK"}
    values = [config.num_warps, config.num_stages, *config.kwargs.values()]
    return config if complete and not any(isinstance(v, list | dict) for v in values) else None
