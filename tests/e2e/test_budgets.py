"""Budgets, retention, a full store, and what the operator sees."""

import os
import subprocess

import pytest
from browser import fetch
from harness import BIN, GEMM, gemm, wait_until
from test_redis import Redis


def metrics_of(server):
    text = fetch(server, "/metrics", server.connection["token"]).body.decode()
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name.removeprefix("tunebank_"): float(value) for name, value in pairs}


def test_the_oldest_traces_of_the_largest_namespace_expire_and_no_result_does(server, tmp_path):
    server.restart("--trace-budget", "1MB")
    log = tmp_path / "log"
    log.write_text("Aborted (core dumped)\n" + "x" * 199_977 + "\n")
    modest = {"TUNEBANK_NAMESPACE": "modest"}
    server.run("trace", "add", log, env=modest)
    server.push_rows("b", [{"config": "c"}], "--trace", log)
    for _ in range(4):
        server.run("trace", "add", log, *gemm(1))
    wait_until(lambda: server.json("stats")["trace_bytes"] == 600_000, "they expire")

    traces = server.json("trace", "ls")
    assert [each["state"] for each in traces] == ["complete"] * 3 + ["expired"] * 2
    assert server.json("trace", "ls", env=modest)[0]["state"] == "complete"
    gone = traces[-1]["id"]
    assert "expired" in server.run("trace", "cat", gone, status=1).stderr
    assert "Aborted" in server.run("trace", "show", gone).stdout
    assert b"has expired" in fetch(server, f"/trace?id={gone}", server.connection["token"]).body
    assert server.run("trace", "grep", "Aborted").stdout.count("Aborted") == 3
    server.run("pull", "b", "--traces", "--out", tmp_path / "out")
    assert server.winners() == ["c"]
    server.run("rm", "--bundle", "b")
    server.run("check")
    assert metrics_of(server)['evicted_total{kind="traces"}'] == 2


def test_the_least_used_blobs_go(server):
    server.restart("--blob-budget", "1MB")
    redis = Redis(server, server.connection["token"])
    for name in range(11):
        redis("GET", 0)
        redis("SET", name, "x" * 100_000)
    wait_until(lambda: server.json("stats")["blobs"] == 9, "they are evicted")
    assert [name for name in range(11) if redis("GET", name) == "$-1"] == [1, 2]


def test_old_versions_are_pruned_but_not_those_in_use(server):
    for m in range(1, 6):
        server.push_rows("b", [{"M": m, "config": "c"}])
    server.run("rollback", "b")
    server.run("tag", "b@1", "stable")
    server.restart("--keep-versions", 2)
    wait_until(lambda: server.json("stats")["bundle_versions"] == 4, "they are pruned")
    assert [each["deleted"] for each in server.json("ls", "--bundles", "b")] == [0, 0, 0, 1, 0]
    assert server.winners() == ["c"]
    assert "retention" in server.json("log")[0]["reason"]


@pytest.mark.rocksdb
def test_a_full_store_reads_and_deletes_and_then_takes_writes_again(server, tmp_path):
    server.run("put", *GEMM, "--config", "c")
    (tmp_path / "log").write_bytes(os.urandom(30_000_000))
    trace = server.json("trace", "add", tmp_path / "log", "--keep-secrets")["id"]
    server.restart("--disk-limit", "20MB")
    assert "is full" in server.run("put", *gemm(1), "--config", "c", status=3).stderr
    redis = Redis(server, server.connection["token"])
    assert (redis("SET", "k", "v"), redis("DEL", "k")) == ("$-1", ":0")
    assert server.run("get", *GEMM).stdout == "c\n"
    assert (metrics_of(server)["writable"], fetch(server, "/readyz").status) == (0, 200)
    server.run("rm", "--trace", trace)
    wait_until(lambda: redis("SET", "k", "v") == "+OK", "writes resume")
    assert metrics_of(server)["writable"] == 1


def test_metrics_count_calls_and_hold_no_users_text(server):
    server.run("put", *GEMM, "--config", "c")
    server.run("get", *GEMM)
    server.run("get", *gemm(1), status=1)
    server.run("ls", env={"TUNEBANK_TOKEN": "wrong"}, status=3)
    metrics = metrics_of(server)
    assert metrics['lookups_total{result="hit"}'] == metrics['lookups_total{result="untuned"}'] == 1
    assert metrics['call_seconds_count{door="grpc",method="LookupPacked"}'] == 2
    assert metrics['call_errors_total{code="unauthenticated",door="grpc",method="ListEntries"}']
    assert metrics['stored{kind="entries"}'] == 1
    assert "gemm" not in str(metrics)


def test_a_flag_beats_the_config_file_which_beats_a_variable(server, tmp_path, monkeypatch):
    config = tmp_path / "tunebankd.toml"
    config.write_text('trace-budget = "2GB"\nblob-budget = "2GB"\n')
    for name in ("TRACE_BUDGET", "BLOB_BUDGET", "DISK_LIMIT"):
        monkeypatch.setenv(f"TUNEBANKD_{name}", "3GB")
    server.restart("--config", config, "--trace-budget", "1GiB")
    budgets = [
        metrics_of(server)[f'budget_bytes{{kind="{k}"}}'] for k in ("traces", "blobs", "disk")
    ]
    assert budgets == [2**30, 2e9, 3e9]

    config.write_text("trace-budgte = 1\n")
    mistyped = subprocess.run([BIN / "tunebankd", "--config", config], capture_output=True)
    assert (mistyped.returncode, b"trace-budgte" in mistyped.stderr) == (2, True)


@pytest.mark.rocksdb
def test_many_entries_take_few_files(server):
    server.push_rows("b", ({"M": m, "config": "c"} for m in range(100_000)))
    assert len(list(server.data.rglob("*"))) < 30
