"""The PostgreSQL engine, and several servers on it."""

import contextlib
import itertools
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from harness import BIN, EXAMPLES, GEMM, Server, gemm, wait_until
from postgres import Postgres
from test_backup import content_of, fill, tunebankd
from test_redis import AUTOTUNE_KEY, Redis
from tunebank import Client, Measurement, Selector

# It sets its own storage up, so the run on each engine would repeat it.
pytestmark = pytest.mark.rocksdb


@contextlib.contextmanager
def two_servers(folder, url):
    (folder / "token").write_text("a-token-that-both-servers-share")
    flags = ("--storage", url, "--token-file", folder / "token")
    for name in "ab":
        (folder / name).mkdir()
    with Server(folder / "a", *flags) as a, Server(folder / "b", *flags) as b:
        yield a, b


@pytest.fixture
def pair(postgres, tmp_path):
    with two_servers(tmp_path, postgres.url(postgres.new_database())) as servers:
        yield servers


def url_of(*servers):
    return "grpc://" + ",".join(each.connection["grpc"] for each in servers)


def test_the_engines_contract(postgres):
    env = os.environ | {"TUNEBANK_TEST_POSTGRESQL": postgres.url(postgres.new_database())}
    command = [BIN / "unit_tests", "--gtest_filter=*/Postgres"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, "[       OK ]" in done.stdout) == (0, True), done.stdout


def test_a_store_moves_there_and_back(server, postgres, tmp_path):
    fill(server)
    before = content_of(server)
    server.stop()
    url = postgres.url(postgres.new_database())
    tunebankd("copy", url, "--data", server.data)
    assert "not empty" in tunebankd("copy", url, "--data", server.data, status=1)
    with two_servers(tmp_path, url) as (a, _):
        assert content_of(a) == before
    tunebankd("copy", tmp_path / "back/data", "--storage", url, "--data", tmp_path / "back/data")
    with Server(tmp_path / "back") as back:
        assert content_of(back) == before


def test_a_bad_database_is_refused_without_showing_its_password(postgres, tmp_path):
    database = postgres.new_database()
    start = ("check", "--data", tmp_path, "--storage")
    tunebankd(*start, postgres.url(database))
    postgres.sql("UPDATE tunebank_format SET version = 99", database)
    assert "format version 99" in tunebankd(*start, postgres.url(database), status=1)
    for url in (postgres.url("absent").replace("test@", "test:hush@"), "postgresql://a:hush@[b"):
        assert "hush" not in tunebankd(*start, url, status=1)


def test_no_query_waits_to_be_compiled(postgres, tmp_path):
    database = postgres.new_database()
    watch = ("session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0")
    for setting in ("jit_above_cost = 0", *watch):
        postgres.sql(f"ALTER DATABASE {database} SET {setting}")
    with Server(tmp_path, storage=postgres.url(database)) as server:
        Client(server.settings()).prefetch([], ["a" * 64])
    plans = (postgres.folder / "log").read_text().split("Query Text: ")
    assert ["JIT:" in plan for plan in plans if "LATERAL" in plan] == [False]


def test_what_one_server_is_told_the_other_learns(pair):
    a, b = pair
    redis = Redis(b, b.connection["token"])
    for config in ("first", "second"):
        b.spawn("get", *GEMM).wait()
        redis("GET", AUTOTUNE_KEY)
        a.run("put", *GEMM, "--config", config, "--mode", "replace")
        Redis(a, a.connection["token"])("SET", AUTOTUNE_KEY, f'{{"{config}": 1}}')
        time.sleep(1)  # The stated bound.
        assert b.run("get", *GEMM).stdout == config + "\n"
        assert config.encode() in redis("GET", AUTOTUNE_KEY)
    a.run("revoke", *GEMM)
    a.run("debug", "on", "ptxas")
    job = a.token("job", "read")
    wait_until(lambda: b.spawn("get", *GEMM, env=job, text=True).communicate()[0] == "first\n", "b")
    assert len(b.json("debug", "ls")) == 1
    a.run("token", "revoke", "job")
    wait_until(lambda: b.spawn("ls", env=job).wait() == 3, "the token ends")


def test_a_live_trace_is_followed_on_the_other_server(pair):
    a, b = pair
    job = a.spawn("run", *GEMM, "--", "cat", stdin=subprocess.PIPE, bufsize=0)
    job.stdin.write(b"first\n")
    wait_until(lambda: any(each["lines"] for each in b.json("trace", "ls")), "it streams")
    [trace] = b.json("trace", "ls")
    follower = b.spawn("trace", "cat", trace["id"], "--follow")
    time.sleep(6)  # Past a claim's lifetime.
    assert b.json("trace", "ls")[0]["state"] == "live"
    job.stdin.write(b"second\n")
    wait_until(lambda: b.json("trace", "ls")[0]["lines"] == 2, "it grows")
    a.stop(signal.SIGKILL)
    assert follower.communicate(timeout=60)[0] == b"first\nsecond\n"
    assert b.json("trace", "ls")[0]["state"] == "cut"
    job.communicate()


def test_of_64_clients_on_two_servers_one_tunes(pair):
    tunings, together = itertools.count(), threading.Barrier(64)

    def tune():
        time.sleep(0.3)
        return Measurement(b"config %d" % next(tunings))

    def compile_on(server):
        client = Client(server.settings())
        together.wait()
        return client.get_or_tune(Selector("k", {"n": 1}, "sm90"), tune)

    with ThreadPoolExecutor(64) as pool:
        assert set(pool.map(compile_on, pair * 32)) == {b"config 0"}
    assert next(tunings) == 1


def test_a_server_and_then_the_primary_die_under_load(tmp_path):
    with Postgres() as primary, contextlib.ExitStack() as stack:
        database = primary.new_database()
        standby = stack.enter_context(Postgres(primary))
        a, b = stack.enter_context(two_servers(tmp_path, primary.url(database, standby)))
        both = {"TUNEBANK_URL": url_of(a, b), "TUNEBANK_TOKEN": a.connection["token"]}
        client = Client(replace(b.settings(pause=0.01), url=both["TUNEBANK_URL"]))
        results, stop = {"cli": [], "python": [], "push": []}, threading.Event()

        def write(kind, n):
            if kind == "cli":
                return b.spawn("put", *gemm(n), "--config", n, env=both).wait() == 0
            if kind == "python":
                return client.put(Selector("py", {"M": n}, "sm90"), Measurement(b"c")) is not None
            push = (
                "push",
                EXAMPLES / "bundle",
                "--bundle",
                "b",
                "--trace",
                EXAMPLES / "tuning.log",
            )
            return b.spawn(*push, env=both | {"TUNEBANK_NAMESPACE": f"n{n}"}).wait() == 0

        def keep_writing(kind):
            while not stop.is_set():
                try:
                    results[kind].append(write(kind, len(results[kind])))
                except Exception:
                    results[kind].append(False)

        def await_successes():
            goals = {kind: sum(each) + 10 for kind, each in results.items()}
            wait_until(lambda: all(sum(results[k]) >= goals[k] for k in goals), "writes succeed")

        with ThreadPoolExecutor() as pool:
            try:
                for kind in results:
                    pool.submit(keep_writing, kind)
                await_successes()
                a.stop(signal.SIGKILL)
                await_successes()
                assert all(results["cli"] + results["python"])
                assert results["push"].count(False) <= 1
                primary.crash()
                standby.promote()
                await_successes()
            finally:
                stop.set()

        for kind, kernel in (("cli", "gemm"), ("python", "py")):
            stored = {each["signature"] for each in b.json("ls", "--kernel", kernel)}
            assert {f"M={n}" for n, done in enumerate(results[kind]) if done} <= stored
        for n, done in enumerate(results["push"]):
            stats = b.json("stats", env={"TUNEBANK_NAMESPACE": f"n{n}"})
            stored = (stats["entries"], stats["bundle_versions"], stats["traces"])
            assert stored == (14, 1, 1) or (done, stored) == (False, (0, 0, 0))
        b.run("check")


def test_a_write_that_the_standby_lacks_is_never_acknowledged(tmp_path):
    with Postgres() as primary:
        url = primary.url(primary.new_database())
        with Postgres(primary) as standby, Server(tmp_path, "--storage", url) as server:
            standby.crash()
            put = server.spawn("put", *GEMM, "--config", "c")
            # The first try commits on the primary alone. The retry finds that, and changes nothing.
            cancel = (
                "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
            )
            wait_until(lambda: primary.sql(cancel) == "" and put.poll() is not None, "it gives up")
            assert (put.returncode, server.winners()) == (3, ["c"])
