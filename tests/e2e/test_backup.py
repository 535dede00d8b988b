"""Backups, damage, and what earlier versions wrote."""

import json
import os
import random
import shutil
import subprocess
import tarfile
import threading
import time

import pytest
from harness import BIN, EXAMPLES, GEMM, ROOT, Server, daemon_command, files_in, gemm
from test_redis import AUTOTUNE_KEY, AUTOTUNE_VALUE, Redis

FIXTURES = ROOT / "tests" / "fixtures"
LISTINGS = ("ls", "ls --bundles", "trace ls", "log", "token ls")


def tunebankd(*arguments, status=0):
    done = subprocess.run([BIN / "tunebankd", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def fill(server):
    """Stores something of every kind."""
    server.push_examples()
    server.push_rows("b", [{"M": m, "config": "c", "time_us": 5} for m in (1, 2)])
    server.run("pin", *gemm(1), "--config", "pinned")
    server.run("revoke", *gemm(2))
    server.run("trace", "add", EXAMPLES / "logs/gfx1250_job.log", *GEMM)
    server.run("get", *gemm(9), status=1)
    server.token("ci", "write")
    redis = Redis(server, server.connection["token"])
    redis("SET", AUTOTUNE_KEY, AUTOTUNE_VALUE)
    redis("SET", "graph", "g" * 10_000)


def content_of(server):
    redis = Redis(server, server.connection["token"])
    content = {each: server.json(*each.split()) for each in LISTINGS}
    content["texts"] = [server.run("trace", "cat", t["id"]).stdout for t in content["trace ls"]]
    return content | {"redis": [redis("GET", key).decode() for key in (AUTOTUNE_KEY, "graph")]}


def test_a_restore_has_all_that_the_backup_saw(server, tmp_path):
    fill(server)
    job = server.token("job", "read")
    before, wanted = content_of(server), server.json("wanted")
    busy = {"TUNEBANK_NAMESPACE": "busy"}
    rows = [{"M": m, "config": "c"} for m in range(20_000)]
    pusher = threading.Thread(target=server.push_rows, args=("b", rows), kwargs={"env": busy})
    pusher.start()
    server.run("backup", "--out", tmp_path / "backup")
    pusher.join()
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0

    tunebankd("restore", tmp_path / "backup", "--data", tmp_path / "copy" / "data")
    assert "not empty" in tunebankd(
        "restore", tmp_path / "backup", "--data", tmp_path / "copy" / "data", status=1
    )
    with Server(tmp_path / "copy") as copy:
        assert content_of(copy) == before
        assert copy.json("wanted") == wanted != []
        assert copy.json("stats", env=busy)["entries"] in (0, 20_000)
        copy.run("get", *gemm(1), env=job)


def test_a_damaged_backup_restores_nothing(server, tmp_path):
    fill(server)
    server.run("backup", "--out", tmp_path / "backup")
    whole = (tmp_path / "backup").read_bytes()
    places = random.Random(1).sample(range(len(whole)), 10)
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for damaged in (*flipped, whole[:-1], whole[:18], whole + b"x"):
        (tmp_path / "bad").write_bytes(damaged)
        assert "bad " in tunebankd("restore", tmp_path / "bad", "--data", tmp_path / "d", status=1)
    assert not (tmp_path / "d").exists()


@pytest.mark.parametrize("kind", ["sst", "blob", "log"])
@pytest.mark.rocksdb
def test_a_flipped_byte_is_reported_and_never_served(server, tmp_path, kind):
    rng = random.Random(kind)
    configs = [rng.randbytes(300).hex() for _ in range(300)]
    (tmp_path / "log").write_text(text := rng.randbytes(100_000).hex())
    server.push_rows("b", [{"M": m, "config": c} for m, c in enumerate(configs)])
    trace = server.json("trace", "add", tmp_path / "log")["id"]
    if kind != "log":
        server.restart()  # Which moves the log into tables.
    server.stop()
    file = max(server.data.glob(f"db/*.{kind}"), key=os.path.getsize)
    damaged = bytearray(file.read_bytes())
    damaged[len(damaged) // 3] ^= 4
    file.write_bytes(damaged)

    assert "orruption" in tunebankd("check", "--data", server.data, status=1)
    if kind == "log":
        assert subprocess.run(daemon_command(server.data), timeout=60).returncode == 1
        return
    server.start()
    assert server.json("check", status=1)["problems"]
    reads = [(["get", *gemm(m)], config + "\n") for m, config in enumerate(configs)]
    failures = 0
    for arguments, right in [*reads, (["trace", "cat", trace], text)]:
        read = server.spawn(*arguments, text=True)
        out = read.communicate()[0]
        assert (read.returncode, out) in ((0, right), (3, ""))
        failures += read.returncode != 0
    failures += server.spawn("pull", "b", "--out", tmp_path / "out").wait() == 3
    assert failures


def is_within(old, new):
    """A later version may add fields."""
    if isinstance(old, dict):
        return all(is_within(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize("source", ["data.tar.gz", "store.backup"])
@pytest.mark.rocksdb
def test_what_format_1_stored_is_all_there(tmp_path, source):
    fixture = FIXTURES / "format-1"
    if source == "store.backup":
        tunebankd("restore", fixture / source, "--data", tmp_path / "data")
    else:
        with tarfile.open(fixture / source) as archive:
            archive.extractall(tmp_path)
    with Server(tmp_path) as server:
        assert is_within(json.loads((fixture / "content.json").read_text()), content_of(server))
        server.run("check")
        bundle = shutil.copy(fixture / "example.tunebundle", tmp_path)
        for name, out in (("example", "stored"), (bundle, "file")):
            server.run("pull", name, "--out", tmp_path / out)
        assert files_in(tmp_path / "stored") == files_in(tmp_path / "file") != {}
        selector = (
            "--kernel",
            "attention",
            "--signature",
            "heads=32,seq=4096",
            "--arch",
            "gfx1250",
        )
        assert server.run("get", *selector, "--bundle", bundle).stdout == "block_q=256\n"


@pytest.mark.rocksdb
def test_a_migration_that_is_killed_runs_again(tmp_path):
    fixture = FIXTURES / "format-1"
    for milliseconds in range(10, 130, 8):
        folder = tmp_path / str(milliseconds)
        with tarfile.open(fixture / "data.tar.gz") as archive:
            archive.extractall(folder)
        with subprocess.Popen(daemon_command(folder / "data"), stderr=subprocess.DEVNULL) as first:
            time.sleep(milliseconds / 1000)
            first.kill()
        with Server(folder) as server:
            assert is_within(json.loads((fixture / "content.json").read_text()), content_of(server))
            server.run("check")


def test_format_1_keeps_its_overrides_and_serves_current_versions(tmp_path, server):
    """The backup has, by M:

    1-4  nightly@1, a version 2 that act 1 rolled back, and a version 3 that repeats its M=4
    5    a config that act 2 revoked
    6    a pin, act 3
    7-9  a version and a put of a writer that act 4 revoked, and a later put of theirs
    10   a row of a deleted bundle
    11   a slower row that was pushed in replace mode
    12   only a trace
    13   a row whose entry was deleted
    """
    server.stop()
    shutil.rmtree(server.data)
    backup = FIXTURES / "format-1" / "overrides.backup"
    log = tunebankd("restore", backup, "--data", server.data, *server.storage)
    assert "winners_changed=2" in log
    server.start()

    def winners():
        entries = server.json("ls")
        return {int(e["signature"][2:]): (e["winner"] or {}).get("config") for e in entries}

    kept = {2: "same", 9: "mended", 10: "left", 11: "forced", 12: None}
    overruled = {4: None, 5: "sound", 6: "pinned", 7: "healthy", 8: None}
    assert winners() == {1: "slow"} | kept | overruled
    for act in (1, 2, 3, 4):
        server.run("undo", act)
    undone = {4: "repeated", 5: "wrong", 6: "fast", 7: "throttled", 8: "throttled"}
    assert winners() == {1: "slow"} | kept | undone
    server.run("rollback", "nightly", "--to", 1)
    assert [winners().get(m) for m in (1, 2, 3, 4)] == ["fast", "same", "gone", None]
    server.run("check")
