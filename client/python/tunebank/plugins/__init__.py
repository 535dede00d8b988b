"""Plug-ins that share Inductor's and Triton's tuning results, with no change to user code."""

import importlib
import os
import sys
from types import ModuleType

from tunebank._client import Client
from tunebank._debug import obey_rules_at_start
from tunebank._errors import warn_once
from tunebank._settings import Settings
from tunebank.plugins._hooks import AfterImport, Plugin, hide_from_dynamo

# The parts of each plug-in, by the framework module that each waits for.
_PLUGINS = {
    "Inductor's kernels": {
        "torch._inductor.runtime.autotune_cache": "_inductor_cache",
        "torch._inductor.runtime.triton_heuristics": "_inductor_launch",
        "torch._inductor.async_compile": "_inductor_workers",
        "torch._inductor.codegen.triton": "_inductor_codegen",
        "torch._inductor.output_code": "_inductor_graphs",
    },
    "Inductor's GEMMs": {"torch._inductor.select_algorithm": "_inductor_gemm"},
    "PyTorch's Redis client": {"torch._inductor.remote_cache": "_redis_deadlines"},
    "triton.autotune": {"triton.runtime.autotuner": "_triton"},
}


def install() -> None:
    """Attaches each plug-in when its framework is imported, if Tunebank is configured.

    `import torch` calls this. A program that uses Triton without PyTorch calls it itself.
    """
    try:
        settings = Settings.from_environment()
        configured = settings.url or settings.bundle or settings.require_hit
        if configured and os.environ.get("TUNEBANK_PLUGINS") != "0":
            if not any(isinstance(finder, AfterImport) for finder in sys.meta_path):
                _install(settings)
            hide_from_dynamo()
    except Exception as error:  # It would break `import torch`.
        warn_once(f"the plug-ins cannot start: {error!r}")


def _install(settings: Settings) -> None:
    obey_rules_at_start(settings)
    client = Client(settings)
    plugins = [Plugin(name, parts, client) for name, parts in _PLUGINS.items()]
    by_module = {module: plugin for plugin in plugins for module in plugin.parts}

    def attach(module: ModuleType) -> None:
        plugin = by_module[module.__name__]
        if plugin.active:
            with plugin.guard():
                plugin.require_modules()
                part = importlib.import_module(f"{__name__}.{plugin.parts[module.__name__]}")
                part.attach(module, plugin)
                hide_from_dynamo()

    AfterImport(by_module, attach).install()
