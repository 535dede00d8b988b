"""Plug-ins that share Inductor's and Triton's tuning results, with no change to user code."""

import importlib
import os
import sys
from types import ModuleType

from tunebank._client import Client
from tunebank._debug import obey_rules_at_start
from tunebank._settings import Settings
from tunebank.plugins._hooks import AfterImport, Guard

# Each plug-in, by the framework module that it waits for.
_PLUGINS = {
    "torch._inductor.runtime.autotune_cache": "_inductor_cache",
    "torch._inductor.runtime.triton_heuristics": "_inductor_launch",
    "torch._inductor.async_compile": "_inductor_workers",
    "torch._inductor.codegen.triton": "_inductor_codegen",
    "torch._inductor.output_code": "_inductor_graphs",
    "torch._inductor.select_algorithm": "_inductor_gemm",
    "triton.runtime.autotuner": "_triton",
}


def install() -> None:
    """Attaches each plug-in when its framework is imported, if Tunebank is configured.

    `import torch` calls this. A program that uses Triton without PyTorch calls it itself.
    """
    with Guard():
        settings = Settings.from_environment()
        configured = settings.url or settings.bundle or settings.require_hit
        installed = any(isinstance(finder, AfterImport) for finder in sys.meta_path)
        if not configured or installed or os.environ.get("TUNEBANK_PLUGINS") == "0":
            return
        obey_rules_at_start(settings)
        client = Client(settings)

        def attach(module: ModuleType) -> None:
            with Guard():
                plugin = importlib.import_module(f"{__name__}.{_PLUGINS[module.__name__]}")
                plugin.attach(module, client)

        AfterImport(_PLUGINS, attach).install()
