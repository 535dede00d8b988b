"""Getting into a framework, and out of its way."""

import functools
import importlib.abc
import importlib.machinery
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from types import CodeType, ModuleType
from typing import Any, TypeVar

from tunebank._client import Client
from tunebank._errors import TunebankError, warn_once

_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])

_entry_points: set[CodeType] = set()


def entry_point(function: _Function) -> _Function:
    """Marks a function that a framework calls, for hide_from_dynamo."""
    _entry_points.add(function.__code__)
    return function


def hide_from_dynamo() -> None:
    """Keeps Dynamo out of the entry points and all that they call.

    After a graph break it tries to compile every function that runs, ours and gRPC's included.
    """
    if torch := sys.modules.get("torch"):
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
        for code in list(_entry_points):
            frames.set_code_exec_strategy(code, skip)


class Guard:
    """Turns an error in a plug-in's own code into a warning, so that the job goes on without it."""

    def __init__(self, plugin: "Plugin") -> None:
        self._plugin = plugin
        self._frameworks_error: BaseException | None = None

    def __enter__(self) -> "Guard":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception) or error is self._frameworks_error:
            return False
        if not isinstance(error, TunebankError):  # Those have been warned of.
            self._plugin.step_aside(error)
        return True

    def theirs(self, function: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> _Result:
        """Calls what the framework would have called. Its errors are the job's to see."""
        try:
            return function(*args, **kwargs)
        except Exception as error:
            self._frameworks_error = error
            raise


class Plugin:
    """Hooks that work only together. If one does not fit, all of them step aside for good."""

    def __init__(self, name: str, parts: Mapping[str, str], client: Client) -> None:
        self._name = name
        self.parts = parts  # By the framework module that each hooks.
        self.client = client
        self.active = True

    def guard(self) -> Guard:
        return Guard(self)

    def step_aside(self, error: Exception) -> None:
        self.active = False
        reason = f"the plug-in for {self._name} does not fit this version, and steps aside"
        warn_once(f"{reason}: {error!r}")
        self.client.job.note_unchecked(reason)

    def require_modules(self) -> None:
        """Raises if a part's module does not exist, and so would never be attached to."""
        for module in self.parts:
            top, *folders, _ = module.split(".")
            paths = [os.path.join(each, *folders) for each in sys.modules[top].__path__]
            if not importlib.machinery.PathFinder.find_spec(module, paths):
                raise ModuleNotFoundError(module)

    def wrap(
        self, owner: Any, name: str, parameters: str = ""
    ) -> Callable[[Callable[..., Any]], None]:
        """Puts the decorated function in place of a function or method, which it gets first.

        Raises unless the original starts with `parameters`.
        """
        require(owner, **{name: parameters})

        def replace(replacement: Callable[..., Any]) -> None:
            stored = (inspect.getattr_static if inspect.isclass(owner) else getattr)(owner, name)
            kind = type(stored) if isinstance(stored, staticmethod | classmethod) else None
            original = stored.__func__ if kind else stored

            @functools.wraps(original)
            @entry_point
            def wrapper(*args: Any, **kwargs: Any) -> Any:
                if self.active:
                    return replacement(original, *args, **kwargs)
                return original(*args, **kwargs)

            setattr(owner, name, kind(wrapper) if kind else wrapper)

        return replace


def require(owner: Any, **parameters: str) -> None:
    """Raises unless each named function of `owner` starts with the given parameters."""
    for name, expected in parameters.items():
        actual = list(inspect.signature(getattr(owner, name)).parameters)
        if actual[: len(expected.split())] != expected.split():
            raise TypeError(f"{name} takes {', '.join(actual)}")


class _AttachingLoader:
    """Another loader, and a call once it has run its module."""

    def __init__(self, loader: Any, attach: Callable[[ModuleType], None]) -> None:
        self._loader, self._attach = loader, attach

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    @entry_point
    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._attach(module)


class AfterImport(importlib.abc.MetaPathFinder):
    """Calls `attach` with each of some modules, once it has been imported."""

    def __init__(self, names: Iterable[str], attach: Callable[[ModuleType], None]) -> None:
        self._waiting = set(names)
        self._attach = attach

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self._waiting & sys.modules.keys():
            self._waiting.remove(name)
            self._attach(sys.modules[name])

    @entry_point
    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name not in self._waiting:
            return None
        self._waiting.remove(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            # Someone may only be asking whether the module exists.
            self._waiting.add(name)
        if spec and spec.loader:
            spec.loader = _AttachingLoader(spec.loader, self._attach)
        return spec
