"""Unmodified PyTorch, through the Redis door."""

import contextlib
import re
import signal
import time

import pytest
from credentials import all_that_a_reader_gets, password_in
from faults import Relay, broken
from harness import BIN
from machines import Job

BUNDLED = {
    "TORCHINDUCTOR_BUNDLED_AUTOTUNE_REMOTE_CACHE": "1",
    "TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE": "0",
}


def test_the_graph_caches_and_pgo(server, stock):
    switches = server.json("env") | {
        "TORCH_DYNAMO_AUTOMATIC_DYNAMIC_REMOTE_PGO": "1",
        "TORCH_COMPILE_JOB_ID": "job",
    }
    caches = ("RemoteFxGraphCache", "RemoteAOTAutogradCache", "RemoteDynamoPGOCache")
    for expected in (0, 1):
        hits = stock("cpu_model.py", **switches)["hits"]
        assert [hits[cache] for cache in caches] == [expected] * 3


@pytest.mark.parametrize(
    "release, query", [("python", ""), ("next_python", "&protocol=3&client_name=ci")]
)
def test_single_and_bundled_results_over_both_protocols(request, server, stock, release, query):
    door = {
        "python": request.getfixturevalue(release),
        "TORCHINDUCTOR_REDIS_URL": server.json("env")["TORCHINDUCTOR_REDIS_URL"] + query,
    }
    both = BUNDLED | {"TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE": "1"}
    assert stock("many_kernels.py", 20, **door | both)["hits"] == 0
    assert stock("many_kernels.py", 20, **door)["hits"] == 20
    assert stock("many_kernels.py", 20, "fix-bundle", **door | BUNDLED)["hits"] == 20
    stats = server.json("stats")
    assert (stats["entries"], stats["blobs"], stats["redis_refusals"]) == (20, 1, 0)


@pytest.mark.parametrize("fault", ["full", "wrong token", "read-only token"])
def test_a_stock_job_outlives_a_refusing_server(server, stock, fault):
    with broken(server, fault) as variables:
        report = stock(
            "inductor_model.py", **variables, TORCHINDUCTOR_BUNDLED_AUTOTUNE_REMOTE_CACHE="1"
        )
    assert report["benchmarks"] > 0
    stats = server.json("stats")
    assert (stats["entries"], stats["blobs"]) == (0, 0)
    assert stats["redis_refusals"] > 0


def test_a_reader_of_graphs_learns_no_credential(server, python, tmp_path):
    by_env = server.json("env", env=server.token("nightly", "write"))
    admin = server.connection["token"]
    by_hand = {"TORCHINDUCTOR_REDIS_URL": f"redis://:{admin}@{server.connection['redis']}"}
    traced = [BIN / "tunebank", "run", "--torch-trace", "--", python]
    with contextlib.closing(Relay(server.connection["redis"])) as relay:

        def run(variables, *words, python=traced):
            url = variables["TORCHINDUCTOR_REDIS_URL"]
            relayed = {
                "TORCHINDUCTOR_REDIS_URL": url.replace(server.connection["redis"], relay.address)
            }
            return Job(python, "inductor_model.py", *words, variables=variables | relayed).report()

        run(by_env)
        run(by_env | by_hand, "short")
        keys = set(re.findall(rb"pt2:[\w:-]+:c1", relay.record))
        reader = server.json("env", "--read-only")
        trace = {"TORCH_TRACE": str(tmp_path / "fetched")}
        assert run(reader | trace, python=python)["graph_hits"] == 1

    fetched = all_that_a_reader_gets(server, reader["TUNEBANK_TOKEN"], keys, tmp_path / "fetched")
    assert b"os.environ['TORCHINDUCTOR_REDIS_URL'] = '***" in fetched
    for credential in (
        admin,
        by_env["TUNEBANK_TOKEN"],
        password_in(by_env["TORCHINDUCTOR_REDIS_URL"]),
    ):
        assert credential.encode() not in fetched


def test_a_job_waits_for_a_stalled_server_instead_of_crashing(server, python):
    with broken(server, "hung") as variables:
        job = Job(python, "remote_caches.py", "graphs", variables=variables)
        while job.process.stderr.readline() not in ("ready\n", ""):
            pass
        time.sleep(2)
        server.process.send_signal(signal.SIGCONT)
        assert job.report()["hits"] == 5


@pytest.mark.timed
@pytest.mark.parametrize("order", ["graphs kernels", "kernels graphs"])
def test_with_the_package_a_stalled_server_costs_two_seconds_at_most(server, start_plugged, order):
    with broken(server, "hung") as variables:
        report = start_plugged("remote_caches.py", *order.split(), **variables).report()
    assert (report["hits"], len(report["warnings"])) == (0, 1)
    assert report["seconds"] <= 2


@pytest.mark.timed
def test_graphs_are_shared_while_only_grpc_is_stalled(server, start_plugged):
    with contextlib.closing(Relay(server.connection["grpc"])) as relay:
        relay.become("stalled")
        variables = server.json("env") | {"TUNEBANK_URL": f"grpc://{relay.address}"}
        assert (
            start_plugged("remote_caches.py", "kernels", "graphs", **variables).report()["hits"]
            == 5
        )
