import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

from tunebank._debug import switched_on
from tunebank._errors import TunebankError
from tunebank._messages import messages
from tunebank._model import Selector
from tunebank._transport import Transport

_SHORTEST_POLL, _LONGEST_POLL = 0.005, 0.25

# No thread waits while it holds a lease, so there can be no deadlock.
_thread = threading.local()


@contextlib.contextmanager
def turn_to_tune(transport: Transport, selector: Selector, patience: float) -> Iterator[Any]:
    """Waits while another client tunes, and gives the server's last v1.Answer, or None.

    Unless that is a hit, the caller should tune: it has the lease until the block ends, or the wait
    ran out, or the server failed. A thread that has a lease already does not wait, or take another.
    The holder tunes under the switches that debug rules ask for.
    """
    holder = os.urandom(8).hex()

    def ask(release: bool = False) -> Any:
        with contextlib.suppress(TunebankError):
            api = messages()
            request = api.LeaseRequest(
                **selector.request_fields(),
                holder=holder,
                release=release,
                host=socket.gethostname(),
            )
            return transport.call("Lease", request, api.LeaseResponse, patient=True)
        return None

    started = time.monotonic()
    reply = None if getattr(_thread, "holds_a_lease", False) else ask()
    while reply is not None and not (reply.granted or reply.answer.config):
        waited = time.monotonic() - started
        time.sleep(min(max(waited / 10, _SHORTEST_POLL), _LONGEST_POLL))
        reply = ask() if waited < patience else None
    if reply is None or not reply.granted:
        yield reply and reply.answer
        return

    released = threading.Event()

    def renew() -> None:
        while not released.wait(max(reply.renew_within_ms / 1000, _LONGEST_POLL)):
            ask()

    renewer = threading.Thread(target=renew, name="tunebank-lease", daemon=True)
    renewer.start()
    _thread.holds_a_lease = True
    try:
        with switched_on(reply.switches):
            yield reply.answer
    finally:
        _thread.holds_a_lease = False
        released.set()
        renewer.join()
        ask(release=True)
