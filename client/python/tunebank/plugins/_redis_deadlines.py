"""Gives PyTorch's calls to the Redis endpoint a deadline and a circuit breaker.

Left alone, a stalled server hangs the job or, if redis-py has a timeout, crashes it.
"""

import functools
import os
import re
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from tunebank._breaker import Breaker, Failure
from tunebank._client import Client
from tunebank._errors import warn_once
from tunebank.plugins._hooks import Plugin

_PIECE_BYTES = 256 << 10


def _is_tunebanks(url: str, token: str) -> bool:
    """Another Redis server is none of our business."""
    password = urlsplit(url).password
    return password is not None and bool(
        re.match(r"tb[rp]?_", password) or unquote(password) == token
    )


class _Endpoint:
    """Makes Redis commands that give None instead of failing. Thread-safe."""

    def __init__(self, redis: ModuleType, url: str, client: Client) -> None:
        self._errors = redis.exceptions
        self._redis = redis.Redis.from_url(url)
        pool, seconds = self._redis.connection_pool, client.settings.timeout
        pool.connection_kwargs.update(socket_timeout=seconds, socket_connect_timeout=seconds)
        base: Any = pool.connection_class

        class Connection(base):  # type: ignore[misc]
            def send_packed_command(self, command: Any, *args: Any, **kwargs: Any) -> None:
                """In pieces, so that the timeout limits a stall and not a large graph's upload."""
                pieces = [
                    memoryview(part)[start : start + _PIECE_BYTES]
                    for part in command
                    for start in range(0, len(part), _PIECE_BYTES)
                ]
                super().send_packed_command(pieces, *args, **kwargs)

        pool.connection_class = Connection
        self._breaker = Breaker(client.settings, self._probe)
        self._breaker.pair_with(client.breaker)

    def call(self, command: str, *arguments: Any) -> Any:
        for is_retry in (False, True):
            if is_retry and not self._breaker.await_recovery():
                break
            if self._breaker.check(command):
                continue
            started = time.monotonic()
            try:
                reply = self._redis.execute_command(command, *arguments)
            except Exception as error:
                text = f"the Redis endpoint: {error}"
                timed_out = isinstance(error, self._errors.TimeoutError)
                self._breaker.note_failure(command, Failure(text, started, timed_out))
            else:
                self._breaker.note_answer(command)
                return reply
        if failure := self._breaker.check(command):
            warn_once(f"compiling locally: {failure.text}")
        return None

    def _probe(self) -> bool:
        try:
            return bool(self._redis.ping())
        except Exception:
            return False


def attach(module: ModuleType, plugin: Plugin) -> None:
    @functools.cache
    def endpoint_at(url: str, process: int) -> _Endpoint | None:
        """A fork gets its own, because it lacks its parent's probing thread."""
        with plugin.guard():
            if _is_tunebanks(url, plugin.client.settings.token):
                return _Endpoint(module.redis, url, plugin.client)
        return None

    def guarded(command: str, original: Callable[..., Any], backend: Any, *arguments: Any) -> Any:
        if endpoint := endpoint_at(os.environ.get("TORCHINDUCTOR_REDIS_URL", ""), os.getpid()):
            return endpoint.call(command, *arguments)
        return original(backend, *arguments)

    backend = module.RedisRemoteCacheBackend
    plugin.wrap(backend, "_get", "self key")(functools.partial(guarded, "GET"))
    plugin.wrap(backend, "_put", "self key data")(functools.partial(guarded, "SET"))
