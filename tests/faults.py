"""Servers that misbehave, each on a loopback port of its own."""

import contextlib
import os
import re
import resource
import signal
import socket
import socketserver
import threading

import pytest


@contextlib.contextmanager
def garbage_server():
    """Gives the address of something that answers anything with noise."""

    class Noise(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                while self.request.recv(65536):
                    self.request.sendall(os.urandom(200))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Noise) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield "{}:{}".format(*server.server_address)
        server.shutdown()


class Relay:
    """Stands before a server as one of several would, and can fail by itself.

    Its `state` is "up", "stalled" or "down". A connection that sends `swallowed` stalls for good.
    """

    def __init__(self, address):
        host, port = address.split(":")
        self._target = (host, int(port))
        self._sockets, self._flowing = [], threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = "{}:{}".format(*self._listener.getsockname())
        self.swallowed = None
        self.record = bytearray()  # All that has passed, in either direction.
        self.become("up")
        threading.Thread(target=self._accept, daemon=True).start()

    def become(self, state):
        self.state = state
        self._flowing.clear() if state == "stalled" else self._flowing.set()
        while state == "down" and self._sockets:
            self._shut(self._sockets.pop())

    def close(self):
        self.become("down")
        self._shut(self._listener)

    @staticmethod
    def _shut(connection):
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
        connection.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.state == "down":
                    near.close()
                    continue
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                for pair in ((near, far), (far, near)):
                    pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            while piece := source.recv(65536):
                if self.swallowed and self.swallowed in piece:
                    return
                self._flowing.wait()
                self.record += piece
                target.sendall(piece)
        self._shut(target)


def fill_disk(server):
    """From now on, no file of the server's can grow."""
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, 1))


FULL = pytest.param("full", marks=pytest.mark.rocksdb)
FAULTS = ["down", "hung", FULL, "wrong token", "read-only token", "garbage"]


@contextlib.contextmanager
def broken(server, fault):
    """Gives the variables that point a job at `server`, or its stand-in, with that fault."""
    variables = server.json("env", *(["--read-only"] if fault == "read-only token" else []))
    with contextlib.ExitStack() as stack:
        if fault == "down":
            # Bound, so that nothing else can take the port, but not listening.
            closed = stack.enter_context(socket.socket())
            closed.bind(("127.0.0.1", 0))
            variables["TUNEBANK_URL"] = "grpc://{}:{}".format(*closed.getsockname())
        elif fault == "garbage":
            variables["TUNEBANK_URL"] = "grpc://" + stack.enter_context(garbage_server())
        elif fault == "hung":
            server.process.send_signal(signal.SIGSTOP)
        elif fault == "full":
            fill_disk(server)
        elif fault == "wrong token":
            variables = {
                name: re.sub(r"(tbp?_)\w+", r"\1wrong", text) for name, text in variables.items()
            }
        yield variables
