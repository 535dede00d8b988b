"""Kills the server at random moments under a mixed load."""

import itertools
import json
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
from harness import EXAMPLES
from test_redis import Redis

KILLS = 200 if os.environ.get("TUNEBANK_TEST_LONG") else 8
LOG = EXAMPLES / "logs/gfx1250_job.log"


def key(number):
    return {"kernel": "put", "signature": f"n={number}", "arch": "sm90"}


def until_it_fails(write, numbers):
    """Returns the numbers that were acknowledged, and the one that was not."""
    done = []
    for number in numbers:
        try:
            if not write(number):
                break
        except (OSError, grpc.RpcError):
            break
        done.append(number)
    return done, number


def test_no_acknowledged_write_is_lost_and_no_bundle_is_partial(server, api, connect, tmp_path):
    rng = random.Random(KILLS)
    server.restart("--trace-budget", "100KB")
    # The larger is committed as a sorted file, the smaller through the log.
    sizes = (300, 12_000)
    for size in sizes:
        rows = (key(n) | {"config": "c"} for n in range(size))
        (tmp_path / f"{size}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    numbers, namespaces = itertools.count(), itertools.count()
    totals = [0, 0, 0]

    def put(n):
        request = api.service.PutRequest(key=key(n), measurement={"config": b"%d" % n})
        return remote.stub.Put(request, metadata=remote.auth)

    def push(n):
        files = (tmp_path / f"{sizes[n % 8 == 0]}.jsonl", "--trace", LOG)
        env = {"TUNEBANK_NAMESPACE": f"n{n}"}
        return server.spawn("push", *files, "--bundle", "b", env=env).wait() == 0

    def set_blob(n):
        return redis("SET", n % 50, str(n) * (n % 3000)) == "+OK"

    for kill in range(KILLS):
        remote, redis = connect(server), Redis(server, server.connection["token"])
        with ThreadPoolExecutor() as pool:
            work = ((put, numbers), (set_blob, numbers), (push, namespaces))
            loads = [pool.submit(until_it_fails, *each) for each in work]
            time.sleep(rng.uniform(0, 0.3))
            server.stop(signal.SIGKILL)
        (puts, _), (sets, unsure_set), (pushes, unsure_push) = (each.result() for each in loads)
        server.start()

        remote, redis = connect(server), Redis(server, server.connection["token"])
        request = api.service.LookupRequest(queries=[{"keys": map(key, puts)}])
        answers = remote.stub.Lookup(request, metadata=remote.auth).answers
        assert [each.config for each in answers] == [b"%d" % n for n in puts]
        for n in {n % 50: n for n in sets}.values():
            allowed = [(str(m) * (m % 3000)).encode() for m in (n, unsure_set)]
            assert redis("GET", n % 50) in allowed
        for n in [*pushes, unsure_push]:
            stats = server.json("stats", env={"TUNEBANK_NAMESPACE": f"n{n}"})
            stored = (stats["entries"], stats["bundle_versions"], stats["traces"])
            assert stored == (sizes[n % 8 == 0], 1, 1) or (n, stored) == (unsure_push, (0, 0, 0))
        if kill % 20 == 0 or kill == KILLS - 1:
            server.run("check")
        totals = [a + len(b) for a, b in zip(totals, (puts, sets, pushes), strict=True)]
    print(f"{KILLS} kills; acknowledged puts, sets and pushes: {totals}")
    assert all(totals)
