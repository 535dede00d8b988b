"""gRPC calls with deadlines and a circuit breaker."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tunebank._breaker import Breaker, Failure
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
# With these the server has answered. One that only refuses writes is still worth reading from.
_REFUSALS = (
    "ABORTED",
    "FAILED_PRECONDITION",
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
)

# The process that first used gRPC. In a fork of it, any further use can hang.
_grpc_owner: int | None = None
_FORKED = "this process is a fork of one that has used gRPC"


def _is_fork() -> bool:
    return _grpc_owner not in (None, os.getpid())


class _OutageError(TunebankError):
    """The server did not answer this call, or an earlier one."""


class Transport:
    """Makes calls, each of which returns or raises TunebankError within its timeout.

    It warns of the first failure, and has a circuit breaker. A `patient` call that meets a new
    outage waits a little for its end, and is then made again. Thread-safe.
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
        self.breaker = Breaker(settings, self._probe)

    def call(self, method: str, request: Any, reply_type: Any, *, patient: bool = False) -> Any:
        return self._guarded("unary_unary", method, request, reply_type, None, patient)

    def download(self, method: str, request: Any, reply_type: Any, timeout: float) -> list[Any]:
        return list(self._guarded("unary_stream", method, request, reply_type, timeout, True))

    def upload(self, method: str, requests: Iterable[Any], reply_type: Any, timeout: float) -> Any:
        return self._guarded("stream_unary", method, list(requests), reply_type, timeout, False)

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
        timeout: float | None,
        patient: bool,
    ) -> Any:
        if _is_fork():
            give_up(_FORKED)
        try:
            return self._through_breaker(kind, method, request, reply_type, timeout)
        except _OutageError as error:
            if not (patient and self.breaker.await_recovery()):
                give_up(str(error))
        return self._guarded(kind, method, request, reply_type, timeout, patient=False)

    def _through_breaker(
        self, kind: str, method: str, request: Any, reply_type: Any, timeout: float | None
    ) -> Any:
        if failure := self.breaker.check(method):
            raise _OutageError(failure.text)
        started = time.monotonic()
        try:
            reply = self._attempt(kind, method, request, reply_type, timeout)
        except Exception as error:
            code, text = self._describe(error)
            if code not in _REFUSALS:
                failure = Failure(text, started, timed_out=code == "DEADLINE_EXCEEDED")
                self.breaker.note_failure(method, failure)
                raise _OutageError(text) from error
            self.breaker.note_answer(method)
            if code == "ABORTED":
                raise ConflictError(text) from error
            give_up(text)
        self.breaker.note_answer(method)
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

    def _probe(self) -> bool:
        # gRPC would soon wait long between its attempts to connect, which a new channel does not.
        self._channels = {}
        try:
            api = messages()
            request, timeout = api.LookupRequest(), self._settings.timeout
            self.insist("unary_unary", "Lookup", request, api.LookupResponse, timeout)
        except TunebankError:
            return False
        return True

    def _describe(self, error: Any) -> tuple[str, str]:
        """A gRPC status's name, if the error has one, and a message."""
        is_status = callable(getattr(error, "code", None))
        code, text = (error.code().name, error.details()) if is_status else ("", error)
        return code, f"the server at {self._settings.url or 'no address'}: {text}"
