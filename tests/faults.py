"""Servers that misbehave, each on a loopback port of its own."""

import contextlib
import os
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
            token = server.connection["token"]
            variables = {name: text.replace(token, "tb_wrong") for name, text in variables.items()}
        yield variables
