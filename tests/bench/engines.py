"""Compares throughput on RocksDB and on PostgreSQL, with the two taking turns."""

import hashlib
import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import grpc
from harness import Server
from postgres import Postgres
from tunebank import Client, Measurement, Selector
from tunebank._messages import messages

ROUNDS = 5
ROWS = 50_000
KERNELS_PER_JOB = 500
WRITES = 1000
CLIENTS = 16
HOT_JOBS = 2000
CONFIG = "c" * 250


def rate(count, work):
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def lookup_request(selectors):
    """What the Inductor plug-in sends for a graph: each kernel's key and its file's hash."""
    keys = [each.key_fields() for each in selectors]
    hashes = [hashlib.sha256(repr(key).encode()).hexdigest() for key in keys]
    request = messages().LookupRequest(queries=[{"keys": keys}], file_hashes=hashes)
    return request.SerializeToString()


def lookup_rate(server, pool, requests):
    """Messages are encoded and decoded off the clock, or Python would be what is timed."""
    token = [("authorization", "Bearer " + server.connection["token"])]
    replies = []
    with grpc.insecure_channel(
        server.connection["grpc"], [("grpc.enable_http_proxy", 0)]
    ) as channel:
        call = partial(channel.unary_unary("/tunebank.v1.Tunebank/Lookup"), metadata=token)
        per_second = rate(
            len(requests) * KERNELS_PER_JOB, lambda: replies.extend(pool.map(call, requests))
        )
    for reply in set(replies):
        answers = messages().LookupResponse.FromString(reply).answers
        assert [each.config for each in answers] == [CONFIG.encode()] * KERNELS_PER_JOB
    return per_second


def measure(server, folder, kernel):
    """Returns each kind of work's rate, in results a second."""
    row = {"kernel": kernel, "arch": "sm90", "config": CONFIG}
    lines = (json.dumps(row | {"signature": f"M={m}"}) for m in range(ROWS))
    (file := folder / "rows.jsonl").write_text("\n".join(lines))
    selectors = [Selector(kernel, {"M": m}, "sm90") for m in range(ROWS)]
    jobs = [
        lookup_request(selectors[at : at + KERNELS_PER_JOB])
        for at in range(0, ROWS, KERNELS_PER_JOB)
    ]
    client = Client(server.settings())

    def write(m):
        assert client.put(Selector(kernel, {"N": m}, "sm90"), Measurement(b"c")) is not None

    with ThreadPoolExecutor(CLIENTS) as pool:
        return {
            "push": rate(ROWS, lambda: server.run("push", file, "--bundle", kernel)),
            "cold lookups": lookup_rate(server, pool, jobs),
            "hot lookups": lookup_rate(server, pool, jobs[:1] * HOT_JOBS),
            "single writes": rate(WRITES, lambda: list(pool.map(write, range(WRITES)))),
        }


def main():
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        folder = Path(scratch)
        for name in "ab":
            (folder / name).mkdir()
        url = postgres.url(postgres.new_database())
        with Server(folder / "a") as rocksdb, Server(folder / "b", "--storage", url) as shared:
            rounds = [
                [measure(server, folder, f"kernel{number}") for server in (rocksdb, shared)]
                for number in range(ROUNDS)
            ]
    print(f"{'Results a second':<16} {'RocksDB':>10} {'PostgreSQL':>10}")
    for work in rounds[0][0]:
        medians = (statistics.median(each[side][work] for each in rounds) for side in (0, 1))
        print(f"{work:<16}", *(f"{median:>10,.0f}" for median in medians))


if __name__ == "__main__":
    main()
