"""Unmodified PyTorch, through the Redis door."""

import pytest
from faults import broken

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
    "release, query", [("python", ""), ("next_python", "?protocol=3&client_name=ci")]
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
