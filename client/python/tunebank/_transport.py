"""gRPC calls with deadlines and a circuit breaker."""

import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tunebank._errors import ConflictError, TunebankError, give_up
from tunebank._messages import messages
from tunebank._settings import Settings

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 128 << 20),
    # A proxy that was set for the web must not see the token.
    ("grpc.enable_http_proxy", 0),
    # A new channel really connects, whatever an older one is waiting for.
    ("grpc.use_local_subchannel_pool", 1),
]
_CALLERS_OWN_FAULTS = ("INVALID_ARGUMENT", "NOT_FOUND")

# The process that first used gRPC. In a fork of it, any further use can hang.
_grpc_owner: int | None = None
_FORKED = "this process is a fork of one that has used gRPC"


def _is_fork() -> bool:
    return _grpc_owner not in (None, os.getpid())


class _Breaker:
    """Remembers a failure, and when to try again."""

    def __init__(self, pause: float) -> None:
        self.failure = ""
        self._pause = self._next_pause = pause
        self._retry_at = 0.0

    def trip(self, failure: str) -> None:
        # Calls that were in flight together count as one failure.
        if not self.failure:
            self._postpone()
        self.failure = failure

    def take_turn_to_retry(self) -> bool:
        due = time.monotonic() >= self._retry_at
        if due:
            self._postpone()
        return due

    def _postpone(self) -> None:
        self._retry_at = time.monotonic() + self._next_pause
        self._next_pause = min(2 * self._next_pause, 16 * self._pause)


class Transport:
    """Makes calls, each of which returns or raises TunebankError within its timeout.

    After a failure it warns once and fails calls at once, while a background thread looks for the
    server now and then. A failed write stops only writes. Thread-safe.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._metadata: list[tuple[str, str | bytes]] = []
        if settings.token:
            self._metadata.append(("authorization", f"Bearer {settings.token}"))
        if settings.job:
            self._metadata.append(("tunebank-job-bin", os.fsencode(settings.job)[:128]))
        if settings.namespace:
            self._metadata.append(("tunebank-namespace", settings.namespace))
        self._addresses = settings.url.rstrip("/").partition("://")[2].split(",")
        self._turn = os.urandom(1)[0]  # So that clients spread over the servers.
        self._channels: dict[str, Any] = {}
        self._reads = _Breaker(settings.pause)
        self._writes = _Breaker(settings.pause)

    def call(self, method: str, request: Any, reply_type: Any, *, write: bool = False) -> Any:
        return self._guarded("unary_unary", method, request, reply_type, write, None)

    def download(self, method: str, request: Any, reply_type: Any, timeout: float) -> list[Any]:
        return list(self._guarded("unary_stream", method, request, reply_type, False, timeout))

    def upload(
        self, method: str, requests: Iterable[Any], reply_type: Any, timeout: float | None = None
    ) -> Any:
        return self._guarded("stream_unary", method, list(requests), reply_type, True, timeout)

    def insist(self, kind: str, method: str, request: Any, reply_type: Any, timeout: float) -> Any:
        """A call with no circuit breaker and no warning. `kind` is like "unary_stream"."""
        if _is_fork():
            raise TunebankError(_FORKED)
        try:
            return self._attempt(kind, method, request, reply_type, timeout)
        except Exception as error:
            raise TunebankError(self._describe(error)[1]) from error

    def _guarded(
        self,
        kind: str,
        method: str,
        request: Any,
        reply_type: Any,
        write: bool,
        timeout: float | None,
    ) -> Any:
        if _is_fork():
            give_up(_FORKED)
        if self._reads.failure:
            if self._reads.take_turn_to_retry():
                threading.Thread(target=self._probe, name="tunebank-probe", daemon=True).start()
            raise TunebankError(self._reads.failure)
        if write and self._writes.failure and not self._writes.take_turn_to_retry():
            raise TunebankError(self._writes.failure)

        try:
            reply = self._attempt(kind, method, request, reply_type, timeout)
        except Exception as error:
            code, text = self._describe(error)
            if code == "ABORTED":
                raise ConflictError(text) from error
            if code not in _CALLERS_OWN_FAULTS:
                if write:
                    self._writes.trip(text)
                if not write or code == "DEADLINE_EXCEEDED":
                    self._reads.trip(text)
            give_up(text)
        if write:
            self._writes.failure = ""
        return reply

    def _attempt(
        self, kind: str, method: str, request: Any, reply_type: Any, timeout: float | None
    ) -> Any:
        seconds = timeout or self._settings.timeout
        deadline = None

        def once(turn: int) -> Any:
            nonlocal deadline
            address = self._addresses[turn % len(self._addresses)]
            if (channel := self._channels.get(address)) is None:
                channel = self._channels[address] = self._open_channel(address)
            # Importing gRPC is no part of the call.
            deadline = deadline or time.monotonic() + seconds
            send = getattr(channel, kind)(
                f"/tunebank.v1.Tunebank/{method}",
                request_serializer=lambda message: message.SerializeToString(),
                response_deserializer=reply_type.FromString,
            )
            sent = iter(request) if kind == "stream_unary" else request
            reply = send(sent, timeout=deadline - time.monotonic(), metadata=self._metadata)
            return list(reply) if kind == "unary_stream" else reply

        # Each server, and the first again: its connection may only be from before a restart.
        first = self._turn
        for turn in range(first, first + len(self._addresses)):
            try:
                return once(turn)
            except Exception as error:
                code = self._describe(error)[0]
                if code in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
                    self._turn = turn + 1
                if code != "UNAVAILABLE":
                    raise
        return once(first)

    def _open_channel(self, address: str) -> Any:
        global _grpc_owner
        scheme = self._settings.url.partition("://")[0]
        if scheme not in ("grpc", "grpcs"):
            raise ValueError("set TUNEBANK_URL to grpc://HOST:PORT or grpcs://HOST:PORT")
        if not all("!" <= character <= "~" for character in self._settings.token):
            raise ValueError("the token has a space or a character that no token has")
        import grpc

        _grpc_owner = os.getpid()
        if scheme == "grpc":
            return grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        files = (self._settings.tls_ca, self._settings.tls_key, self._settings.tls_cert)
        authority, key, chain = (Path(each).read_bytes() if each else None for each in files)
        # gRPC aborts the process on one without the other.
        if bool(key) != bool(chain):
            raise ValueError("a client certificate and its key go together")
        credentials = grpc.ssl_channel_credentials(authority, key, chain)
        return grpc.secure_channel(address, credentials, _CHANNEL_OPTIONS)

    def _probe(self) -> None:
        api = messages()
        self._channels = {}
        try:
            self._attempt("unary_unary", "Lookup", api.LookupRequest(), api.LookupResponse, None)
        except Exception:
            return
        self._reads.failure = ""

    def _describe(self, error: Any) -> tuple[str, str]:
        """A gRPC status's name, if the error has one, and a message."""
        is_status = callable(getattr(error, "code", None))
        code, text = (error.code().name, error.details()) if is_status else ("", error)
        return code, f"the server at {self._settings.url or 'no address'}: {text}"
