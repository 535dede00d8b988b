"""Gets fetched results to Inductor's compile workers, which never call the server.

The parent leaves them in a file beside the kernel's source, anew for each compile. A worker that
finds none compiles every candidate, and the parent still applies the winner at the first launch.
"""

import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from tunebank._client import Client
from tunebank.plugins import _inductor_kernels
from tunebank.plugins._hooks import Plugin, require

_SUFFIX = ".tunebank"
_NAMED = "named"


def _configs_of(kernel: _inductor_kernels.Kernel) -> dict[str, bytes]:
    answers = {_NAMED: kernel.answer} if kernel.answer.hit else kernel.unnamed
    return {name: answer.config for name, answer in answers.items() if answer.hit}


def stored_config(client: Client, filename: str, tuning_hash: Callable[[], str]) -> bytes | None:
    """The plug-in's result for a kernel or, failing that, stock PyTorch's."""
    from torch._inductor.compile_worker.utils import in_toplevel_process

    configs = {}
    if in_toplevel_process():
        configs = _configs_of(_inductor_kernels.find(client, filename))
    else:
        with contextlib.suppress(OSError, ValueError):
            written = json.loads(Path(filename + _SUFFIX).read_bytes())
            configs = {name: bytes.fromhex(text) for name, text in written.items()}
    return configs.get(_NAMED) or configs.get(tuning_hash())


def attach(module: ModuleType, plugin: Plugin) -> None:
    require(module, get_compile_threads="")

    def hand_over(source: str) -> None:
        from torch._inductor.codecache import get_path, write_atomic

        name = _inductor_kernels.file_name_of(source)
        path = get_path(name.removesuffix(".py"), "py")[2] + _SUFFIX
        if configs := _configs_of(_inductor_kernels.find(plugin.client, name, source)):
            text = json.dumps({name: config.hex() for name, config in configs.items()})
            write_atomic(path, text, make_dirs=True)
        else:
            with contextlib.suppress(FileNotFoundError):
                os.remove(path)

    @plugin.wrap(module.AsyncCompile, "triton", "self kernel_name source_code")
    def _(
        original: Callable[..., Any],
        compiler: Any,
        kernel_name: str,
        source_code: str,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        with plugin.guard():
            if module.get_compile_threads() > 1 and _inductor_kernels.is_tunable(source_code):
                hand_over(source_code)
        return original(compiler, kernel_name, source_code, *args, **kwargs)
