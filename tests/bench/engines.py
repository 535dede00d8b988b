"""Compares throughput on RocksDB and on PostgreSQL, with the two taking turns."""

import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Server
from postgres import Postgres
from tunebank import Client, Measurement, Selector

ROUNDS = 5
ROWS = 50_000
KERNELS_PER_JOB = 500
WRITES = 1000
CLIENTS = 16


def rate(count, work):
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def measure(server, folder, kernel):
    """Returns each kind of work's rate, in results a second."""
    row = {"kernel": kernel, "arch": "sm90", "config": "c" * 250}
    lines = (json.dumps(row | {"signature": f"M={m}"}) for m in range(ROWS))
    (file := folder / "rows.jsonl").write_text("\n".join(lines))
    selectors = [Selector(kernel, {"M": m}, "sm90") for m in range(ROWS)]
    jobs = [selectors[at : at + KERNELS_PER_JOB] for at in range(0, ROWS, KERNELS_PER_JOB)]
    client = Client(server.settings())

    def look_up(job):
        assert all(answer.match == "exact" for answer in client.lookup_many(job))

    def write(m):
        assert client.put(Selector(kernel, {"N": m}, "sm90"), Measurement(b"c")) is not None

    with ThreadPoolExecutor(CLIENTS) as pool:
        return {
            "push": rate(ROWS, lambda: server.run("push", file, "--bundle", kernel)),
            "cold lookups": rate(ROWS, lambda: list(pool.map(look_up, jobs))),
            "hot lookups": rate(ROWS, lambda: list(pool.map(look_up, jobs[:1] * len(jobs)))),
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
