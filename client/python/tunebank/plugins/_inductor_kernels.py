"""Inductor's Triton kernels: how each is identified, and what has been fetched for it."""

import ast
import contextlib
import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tunebank._client import Client
from tunebank._errors import TunebankError
from tunebank._model import Alias, Answer, Selector
from tunebank.plugins import _collectives, _facts

_SOURCE_START = re.compile(r"async_compile\.triton\([^,\n]+, '''")
_NAME = re.compile(r"'kernel_name': '(\w+)'")
_DEVICE = re.compile(
    r"DeviceProperties\(type='(?:cuda|hip)', index=(\w+), "
    r"multi_processor_count=(\d+), cc='?([\w:+-]+)"
)
_DEVICE_INDEX = re.compile(r"(DeviceProperties\(type='\w+', index=)\w+")
_SIZE_HINTS = re.compile(r"size_hints=\{([^}]*)\}")
_SIZE_HINT = re.compile(r"'(\w+)': (\d+)")
_CACHE_SWITCH = re.compile(r"'autotune_(?:local|remote)_cache': \w+")


@dataclass
class Kernel:
    """`selector` is None if the source is unknown, or is for a GPU of another vendor."""

    file_hash: str
    selector: Selector | None
    # A user's own kernel has no sizes in its source, so its selector lacks its arguments.
    is_users: bool
    is_left_out: bool
    answer: Answer = field(default_factory=Answer)
    # What stock PyTorch stored for this file, by tuning hash.
    unnamed: dict[str, Answer] = field(default_factory=dict)


# By the base name of the kernel's file. A cached graph has another machine's folders.
_kernels: dict[str, Kernel] = {}


def _cache_tag() -> str:
    from torch.compiler import config

    return str(config.cache_key_tag)


def portable(source: str) -> str:
    """A kernel's source, without its device index and the switches of the caches."""
    return _CACHE_SWITCH.sub("", _DEVICE_INDEX.sub(r"\1", source)).strip()


def selector_of(source: str, cache_tag: str = "") -> Selector | None:
    """The same for a kernel wherever it stands in a graph, and whichever device index it has."""
    name, device = _NAME.search(source), _DEVICE.search(source)
    if not (name and device and (arch := _facts.arch_of(device[3]))):
        return None
    text = portable(source).replace(name[1], "")
    hints = _SIZE_HINTS.search(source)
    signature = dict(_SIZE_HINT.findall(hints[1])) if hints else {}
    return Selector(
        producer="inductor",
        kernel=re.sub(r"_\d+$", "", name[1]),
        signature=signature | {"source": _facts.short_hash(text, cache_tag)},
        arch=arch,
        device=_facts.gpu(int(device[1]) if device[1].isdecimal() else None).device,
        compute_units=int(device[2]),
        toolchain=_facts.versions("torch", "triton"),
    )


def with_arguments(selector: Selector, arguments: Iterable[Any]) -> Selector:
    """Adds the shapes and whole numbers that a kernel is launched with."""
    sizes = [
        "x".join(map(str, each.shape)) if hasattr(each, "shape") else str(each)
        for each in arguments
        if hasattr(each, "shape") or isinstance(each, int)
    ]
    return replace(
        selector, signature={**selector.signature, "arguments": "/".join(sizes) or "none"}
    )


def alias_of(filename: str, backend_hash: object, configs_hash: str) -> Alias:
    """The two halves of the Redis key that stock PyTorch would use."""
    from torch._inductor.codecache import torch_key

    tuning = f"{torch_key().hex()}{backend_hash}{configs_hash}autotune-best-config-v2"
    return Alias(
        _file_hash(os.path.basename(filename), _cache_tag()),
        hashlib.sha256(tuning.encode()).hexdigest(),
    )


def _file_hash(name: str, cache_tag: str) -> str:
    return hashlib.sha256(f"{name}:{cache_tag}".encode()).hexdigest()


def file_name_of(source: str) -> str:
    from torch._inductor.codecache import get_hash

    return f"{get_hash(source.strip())}.py"


def sources_in(graph_code: str) -> Iterable[str]:
    for start in _SOURCE_START.finditer(graph_code):
        literal = graph_code[start.end() : graph_code.index("''', device_str=", start.end())]
        yield ast.literal_eval(f"'''{literal}'''") if "\\" in literal else literal


def fetch(client: Client, sources: dict[str, str]) -> None:
    """Looks up the kernels with these sources, by file name, in one call."""
    tag = _cache_tag()
    kernels = {}
    for name, text in sources.items():
        selector = selector_of(text, tag)
        is_users = "@triton_heuristics.user_autotune" in text
        is_left_out = (is_users and _collectives.kernel_communicates(text)) or bool(
            selector and client.settings.excludes(selector.kernel)
        )
        kernels[name] = Kernel(_file_hash(name, tag), selector, is_users, is_left_out)
    _kernels.update(kernels)
    by_hash = {each.file_hash: each for each in kernels.values() if not each.is_left_out}
    named = [
        (each, each.selector) for each in by_hash.values() if each.selector and not each.is_users
    ]
    with contextlib.suppress(TunebankError):
        answers, unnamed = client.prefetch([selector for _, selector in named], list(by_hash))
        for (kernel, _), answer in zip(named, answers, strict=True):
            kernel.answer = answer
        for alias, answer in unnamed.items():
            by_hash[alias.file_hash].unnamed[alias.tuning_hash] = answer


def find(client: Client, filename: str, source: str | None = None) -> Kernel:
    """Looks the kernel up now, unless its graph's prefetch has."""
    name = os.path.basename(filename)
    if name not in _kernels:
        if source is None:
            source = Path(filename).read_text() if os.path.exists(filename) else ""
        fetch(client, {name: source})
    return _kernels[name]


def is_tunable(source: str) -> bool:
    """A template has one config, which select_algorithm chose."""
    return "@triton_heuristics.template" not in source


def prefetch_graph(client: Client, graph_code: str) -> None:
    tunable = filter(is_tunable, sources_in(graph_code))
    if sources := {file_name_of(source): source for source in tunable}:
        fetch(client, sources)
