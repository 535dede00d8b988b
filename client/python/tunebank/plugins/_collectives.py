"""Recognises tunings in which ranks wait for each other.

They are never shared. A lease's holder would wait for a peer that waits for the lease, and a rank
that missed would wait for ever for one that hit.
"""

import functools
import inspect
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any

_IN_KERNELS = re.compile(r"nvshmem|rocshmem|libshmem|symm_mem|signal_pad|multimem")
_ON_THE_HOST = re.compile(
    r"(?i)barrier|all_?reduce|all_?gather|all_?to_?all|reduce_scatter|^broadcast(_object_list)?$"
    r"|^bcast$|^i?(send|recv)$|shmem|symm_mem"
)


def kernel_communicates(source: str) -> bool:
    return bool(_IN_KERNELS.search(source))


def is_tritons_own(benchmarker: Any) -> bool:
    """Any other benchmarker may be there to make the ranks agree on a time."""
    while isinstance(benchmarker, functools.partial):
        benchmarker = benchmarker.func
    return benchmarker is None or str(getattr(benchmarker, "__module__", "")).startswith("triton.")


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names + code.co_freevars
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def hook_communicates(hook: Any, depth: int = 3) -> bool:
    """Whether a hook names a collective operation, itself or in a function that it names."""
    while isinstance(hook, functools.partial):
        hook = hook.func
    if _ON_THE_HOST.search(getattr(hook, "__name__", "")):
        return True
    function = getattr(hook, "__func__", hook)
    if not inspect.isfunction(function):
        return False
    names = set(_names_in(function.__code__))
    if any(map(_ON_THE_HOST.search, names)):
        return True
    called = [function.__globals__.get(name) for name in names]
    called += inspect.getclosurevars(function).nonlocals.values()
    return depth > 0 and any(
        hook_communicates(each, depth - 1) for each in filter(inspect.isfunction, called)
    )
