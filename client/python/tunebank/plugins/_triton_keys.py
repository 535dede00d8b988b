"""The key under which a call of a triton.autotune kernel is stored."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from triton._C.libtriton import get_cache_invalidating_env_vars
from triton.language.core import constexpr
from triton.runtime import jit
from triton.runtime.driver import driver

from tunebank._model import Selector
from tunebank.plugins import _facts

_UNREADABLE = re.compile(r"[^\w.+=<>/:-]")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_LONGEST_VALUE = 200
# Triton 3.4 has only the latter.
_TRITON_CODE = getattr(jit, "JITCallable", jit.JITFunction)


def name_of(config: Any) -> bytes:
    return _facts.compact_json(config.all_kwargs())


def layers_of(tuner: Any) -> list[Any]:
    """The decorators beneath an autotuner, and last the kernel itself."""
    layers = [tuner.fn]
    while not isinstance(layers[-1], jit.JITFunction):
        layers.append(layers[-1].fn)
    return layers


def _source_hash(function: Any, callers: tuple[Any, ...] = ()) -> str:
    """Like Triton's cache key of a kernel and all that it calls, but without line numbers."""
    if any(function is caller for caller in callers):
        return "recursion"

    class Finder(jit.DependenciesFinder):  # type: ignore[misc]
        def _update_hash(self, callee: Any) -> None:
            if isinstance(callee, _TRITON_CODE):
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


def _readable(value: object) -> str:
    """As it is if that is plain; else as much as is plain, and a hash of it all."""
    text = str(value)
    plain = _UNREADABLE.sub("_", text)[:_LONGEST_VALUE]
    return text if text and plain == text else f"{plain}#{_facts.short_hash(text)[:12]}"


def bind(tuner: Any, kwargs: dict[str, Any], config: Any) -> tuple[Any, Any, Any]:
    """What Triton makes of this call: its arguments, how each specialises it, and its options.

    It raises what the call itself would.
    """
    *heuristics, kernel = layers_of(tuner)
    passed = kwargs | config.all_kwargs()
    for layer in heuristics:
        for name, rule in getattr(layer, "values", {}).items():
            passed[name] = rule(tuner.nargs | passed)
    passed = {name: value for name, value in passed.items() if name not in ("grid", "warmup")}
    binder = kernel.device_caches[driver.active.get_current_device()][-1]
    arguments, kinds, options = binder(*tuner.nargs.values(), **passed)
    return arguments, kinds, options


def _specializations(tuner: Any, binding: tuple[Any, Any, Any], arch: str) -> Iterator[str]:
    """What shapes the compiled kernel besides its config, its `key` and its tensors' dtypes."""
    arguments, kinds, options = binding
    tuned = {name for config in tuner.configs for name in config.all_kwargs()}
    # A pointer that is aligned and, on AMD, has less than 2 GiB behind it.
    usual_pointer = "D" if arch.startswith("sm") else "DS"
    for (name, value), (kind, hint) in zip(arguments.items(), kinds, strict=True):
        if isinstance(value, _TRITON_CODE):
            yield f"{name}={_source_hash(value)}"
        elif name in tuned or name in tuner.keys:
            continue
        elif kind == "constexpr":
            yield f"{name}={getattr(value, 'value', value)}"
        elif hint != usual_pointer or not str(kind).startswith("*"):
            yield f"{name}:{kind}{hint or ''}"
    yield from sorted(f"{name}={value}" for name, value in options.items() if name not in tuned)


def selector_of(
    tuner: Any, kwargs: dict[str, Any], configs: list[Any], binding: tuple[Any, Any, Any]
) -> Selector | None:
    """None on another vendor's GPU."""
    arch = _facts.arch_of(driver.active.get_current_target().arch)
    if not arch:
        return None
    kernel = layers_of(tuner)[-1]
    passed = {
        name: each for name, each in (tuner.nargs | kwargs).items() if name in tuner.arg_names
    }
    signature = {name: _readable(passed[name]) for name in tuner.keys if name in passed}
    if dtypes := [each.dtype for each in passed.values() if hasattr(each, "dtype")]:
        signature["@dtypes"] = _readable(
            "/".join(str(each).removeprefix("torch.") for each in dtypes)
        )
    if specialized := "/".join(_specializations(tuner, binding, arch)):
        signature["@specialized"] = _readable(_ADDRESS.sub("", specialized))
    switches = str(sorted(get_cache_invalidating_env_vars().items()))
    signature["@source"] = _facts.short_hash(_source_hash(kernel), switches)
    signature["@candidates"] = _facts.short_hash(
        *sorted(name_of(each).decode() for each in configs)
    )
    hardware = _facts.gpu(driver.active.get_current_device())
    return Selector(
        producer="triton",
        kernel=kernel.__name__,
        signature=signature,
        arch=arch,
        device=hardware.device,
        compute_units=hardware.compute_units,
        toolchain=_facts.versions("triton"),
    )
