"""Times a new machine's start on 500 tuned Inductor kernels, against stock Inductor on Valkey."""

import argparse
import contextlib
import json
import os
import queue
import socket
import socketserver
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from harness import BIN, Server, wait_until
from machines import Job, install_wheel

KERNELS = 500
WORK = f"Warm start of {KERNELS} Inductor kernels"
# Name, our side, the peer's, the delay in seconds, and the target for the ratio.
ROWS = [
    ("warm", "plug-in", "stock", 0, 3),
    ("warm-far", "plug-in", "stock", 0.002, 15),
    ("warm-bundle", "plug-in", "patched bundle", 0, 1),
    ("warm-bundle-far", "plug-in", "patched bundle", 0.002, 1),
    ("warm-door", "Redis door", "stock", 0, 0),
]


def relay(source, target, delay):
    """Passes each piece on `delay` after it arrived."""
    pieces = queue.SimpleQueue()

    def send():
        with contextlib.suppress(OSError):
            for due, piece in iter(pieces.get, None):
                time.sleep(max(0, due - time.monotonic()))
                target.sendall(piece)
            target.shutdown(socket.SHUT_WR)

    sender = threading.Thread(target=send)
    sender.start()
    with contextlib.suppress(OSError):
        while piece := source.recv(1 << 20):
            pieces.put((time.monotonic() + delay, piece))
    pieces.put(None)
    sender.join()


@contextlib.contextmanager
def behind_delay(address, delay):
    """Gives an address that leads to `address`, with `delay` added to each round trip."""

    class Link(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(tuple(address.split(":"))) as upstream:
                for end in (upstream, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                requests = threading.Thread(target=relay, args=(self.request, upstream, 0))
                requests.start()
                relay(upstream, self.request, delay)
                requests.join()

    if not delay:
        yield address
        return
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Link) as link:
        threading.Thread(target=link.serve_forever, args=(0.01,)).start()
        yield "{}:{}".format(*link.server_address)
        link.shutdown()


def start_valkey(program, folder, stack):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host, port = probe.getsockname()
    settings = ["--bind", host, "--port", str(port), "--dir", folder, "--save", ""]
    durable = ["--appendonly", "yes", "--appendfsync", "always"]
    valkey = subprocess.Popen([program, *settings, *durable], stdout=subprocess.DEVNULL)
    stack.enter_context(valkey)
    stack.callback(valkey.kill)

    def listens():
        with socket.socket() as client:
            return client.connect_ex((host, port)) == 0

    wait_until(listens, "Valkey starts")
    return f"{host}:{port}"


class Sides:
    """Each way of getting the results, loaded and ready to time."""

    def __init__(self, valkey_server, stack):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=BIN.parent)))
        self.python = os.environ["TUNEBANK_TEST_PYTHON"]
        self.site = install_wheel(self.python, folder)
        self.valkey = start_valkey(valkey_server, folder, stack)
        self.server = Server(folder)
        stack.callback(self.server.stop)
        for side in ("plug-in", "Redis door", "stock", "patched bundle"):
            assert self.run(side, 0)["hits"] == 0

    def seconds(self, side, delay):
        report = self.run(side, delay)
        assert (report["hits"], report["warnings"]) == (KERNELS, [])
        return report["seconds"]

    def run(self, side, delay):
        ours = self.server.connection
        target = {"plug-in": ours["grpc"], "Redis door": ours["redis"]}.get(side, self.valkey)
        with behind_delay(target, delay) as address:
            if side == "plug-in":
                options, site = ["named", "install"], self.site
                variables = {
                    "TUNEBANK_URL": f"grpc://{address}",
                    "TUNEBANK_TOKEN": ours["token"],
                    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
                }
            else:
                bundled = side == "patched bundle"
                options, site = ["fix-bundle"] if bundled else [], None
                user = f"door:{ours['token']}@" if side == "Redis door" else ""
                variables = {
                    "TORCHINDUCTOR_REDIS_URL": f"redis://{user}{address}",
                    f"TORCHINDUCTOR_{'BUNDLED_' if bundled else ''}AUTOTUNE_REMOTE_CACHE": "1",
                }
            job = Job(
                self.python, "many_kernels.py", KERNELS, *options, site=site, variables=variables
            )
            return job.report()


def compare(sides, row, rounds):
    name, our_side, peer_side, delay, target = row
    times = {our_side: [], peer_side: []}
    for number in range(rounds):
        for side in sorted(times, reverse=number % 2 == 0):
            times[side].append(sides.seconds(side, delay))
    ratios = [peer / ours for ours, peer in zip(*times.values(), strict=True)]
    return {
        "row": name,
        "work": f"{WORK}, by the {our_side}" + (f", {delay * 1000:g} ms away" if delay else ""),
        "peer": f"Inductor's {peer_side} cache on Valkey",
        "ours_us": statistics.median(times[our_side]) * 1e6,
        "peer_us": statistics.median(times[peer_side]) * 1e6,
        "ratio": statistics.median(ratios),
        "lowest_ratio": min(ratios),
        "highest_ratio": max(ratios),
        "target": target,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--valkey", required=True)
    flags = parser.parse_args()
    with contextlib.ExitStack() as stack:
        sides = Sides(flags.valkey, stack)
        for row in ROWS:
            if flags.rows and row[0] not in flags.rows:
                continue
            result = compare(sides, row, flags.rounds)
            text = (
                "{row:15} {work}\n{:15} {ratio:.2f}x ({lowest_ratio:.2f} to {highest_ratio:.2f}):"
            )
            text += " {:.0f} ms against {:.0f} ms for {peer}"
            times = (result["ours_us"] / 1000, result["peer_us"] / 1000)
            print(
                json.dumps(result) if flags.json else text.format("", *times, **result), flush=True
            )


if __name__ == "__main__":
    main()
