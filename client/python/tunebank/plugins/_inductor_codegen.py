"""Keeps kernels from the compile workers until their graph's results have been fetched."""

from types import ModuleType

from tunebank._client import Client
from tunebank.plugins._hooks import require


def attach(module: ModuleType, client: Client) -> None:
    """Code generation would start on each kernel as it is written, with all its candidates."""
    require(module.async_compile, use_process_pool="")
    module.async_compile.use_process_pool = lambda: False
