"""Fetches the results of all of a graph's kernels before any is loaded."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from tunebank.plugins import _inductor_kernels
from tunebank.plugins._hooks import Plugin

_last_code = ""


def prefetch(plugin: Plugin, code: str) -> None:
    global _last_code
    # A cached graph comes by twice.
    if code is not _last_code:
        _last_code = code
        with plugin.guard():
            _inductor_kernels.prefetch_graph(plugin.client, code)


def attach(module: ModuleType, plugin: Plugin) -> None:
    """A graph from the FX cache loads its kernels before it reaches the bundler's hook."""

    @plugin.wrap(module.CompiledFxGraph, "after_deserialization", "self")
    def _(original: Callable[..., Any], graph: Any, *args: Any, **kwargs: Any) -> Any:
        prefetch(plugin, getattr(graph, "source_code", ""))
        return original(graph, *args, **kwargs)
