"""Getting into a framework, and out of its way."""

import functools
import importlib.abc
import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, TypeVar

from tunebank._errors import TunebankError, warn_once

_Result = TypeVar("_Result")


class Guard:
    """Turns an error in a plug-in's own code into a warning, so that the job goes on without it."""

    def __init__(self) -> None:
        self._frameworks_error: BaseException | None = None

    def __enter__(self) -> "Guard":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception) or error is self._frameworks_error:
            return False
        if not isinstance(error, TunebankError):  # Those have been warned of.
            warn_once(f"a plug-in does not fit this framework version, and steps aside: {error!r}")
        return True

    def theirs(self, function: Callable[..., _Result], *args: Any, **kwargs: Any) -> _Result:
        """Calls what the framework would have called. Its errors are the job's to see."""
        try:
            return function(*args, **kwargs)
        except Exception as error:
            self._frameworks_error = error
            raise


def require(owner: Any, **parameters: str) -> None:
    """Raises unless each named function of `owner` starts with the given parameters."""
    for name, expected in parameters.items():
        actual = list(inspect.signature(getattr(owner, name)).parameters)
        if actual[: len(expected.split())] != expected.split():
            raise TypeError(f"{name} takes {', '.join(actual)}")


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Puts the decorated function in place of a function or method, which it gets first."""

    def replace(replacement: Callable[..., Any]) -> None:
        stored = inspect.getattr_static(owner, name)
        kind = type(stored) if isinstance(stored, staticmethod | classmethod) else None
        original = stored.__func__ if kind else stored

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, kind(wrapper) if kind else wrapper)

    return replace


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

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self._waiting:
            return None
        self._waiting.remove(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            # Someone may only be asking whether the module exists.
            self._waiting.add(name)
        if spec is None or type(spec.loader) is not importlib.machinery.SourceFileLoader:
            return spec

        attach = self._attach

        class Loader(importlib.machinery.SourceFileLoader):
            def exec_module(self, module: ModuleType) -> None:
                super().exec_module(module)
                attach(module)

        spec.loader = Loader(name, spec.loader.path)
        return spec
