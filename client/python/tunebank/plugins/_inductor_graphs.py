"""Fetches the results of all of a graph's kernels before any is loaded."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from tunebank._client import Client
from tunebank.plugins import _inductor_kernels
from tunebank.plugins._hooks import Guard, require, wrap

_last_code = ""


def prefetch(client: Client, code: str) -> None:
    global _last_code
    # A cached graph comes by twice.
    if code is not _last_code:
        _last_code = code
        with Guard():
            _inductor_kernels.prefetch_graph(client, code)


def attach(module: ModuleType, client: Client) -> None:
    """A graph from the FX cache loads its kernels before it reaches the bundler's hook."""
    require(module.CompiledFxGraph, after_deserialization="self")

    @wrap(module.CompiledFxGraph, "after_deserialization")
    def _(original: Callable[..., Any], graph: Any, *args: Any, **kwargs: Any) -> Any:
        prefetch(client, getattr(graph, "source_code", ""))
        return original(graph, *args, **kwargs)
