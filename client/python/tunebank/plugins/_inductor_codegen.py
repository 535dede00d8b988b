"""Keeps kernels from the compile workers until their graph's results have been fetched."""

from types import ModuleType

from tunebank.plugins._hooks import Plugin


def attach(module: ModuleType, plugin: Plugin) -> None:
    """Code generation would start on each kernel as it is written, with all its candidates."""
    plugin.wrap(module.async_compile, "use_process_pool")(lambda original: False)
