"""The Python package, on Debian's grpcio and protobuf, which are the oldest that it supports."""

import json
import random
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from faults import FAULTS, broken
from harness import ROOT, wait_until
from test_redis import AUTOTUNE_KEY, Redis
from tunebank import (
    Answer,
    Candidate,
    Client,
    Measurement,
    Selector,
    Settings,
    TunebankError,
    _errors,
)
from tunebank._model import Alias

GEMM = Selector("gemm", {"N": 256, "M": 128}, "sm90", device="NVIDIA H200")
ALIAS = Alias(file_hash="b" * 64, tuning_hash="a" * 64)
PRELUDE = """
import sys, time, tunebank
def shape(m): return tunebank.Selector("gemm", {"M": m}, "sm90", device="NVIDIA_H200")
def tuned(text): return lambda: tunebank.Measurement(text.encode(), 5)
client = tunebank.Client()
"""


def client_of(server, **settings):
    return Client(server.settings(**settings))


def start_script(server, text, **variables):
    environment = (
        server.env
        | {"PYTHONPATH": str(ROOT / "client" / "python"), "TUNEBANK_TIMEOUT": "30"}
        | variables
    )
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(text)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True)


def run_script(server, text, status=0, **variables):
    script = start_script(server, text, **variables)
    out, err = script.communicate(timeout=120)
    assert script.returncode == status, err
    return out.split(), err


def never():
    pytest.fail("there was no need to tune")


def test_the_descriptors_are_those_of_the_proto_files(tmp_path):
    fresh = tmp_path / "api.binpb"
    protoc = ["protoc", "-Iproto", "--include_imports", "-o", fresh, "tunebank/v1/service.proto"]
    subprocess.run(protoc, cwd=ROOT, check=True)
    shipped = ROOT / "client" / "python" / "tunebank" / "api.binpb"
    assert shipped.read_bytes() == fresh.read_bytes(), "run ./dev format"
    switches = (ROOT / "proto" / "debug_switches.json").read_bytes()
    assert shipped.with_name("debug_switches.json").read_bytes() == switches, "run ./dev format"


def test_results_candidates_and_logs_are_stored(server):
    client = client_of(server)
    odd = replace(GEMM, signature={"shape": [1, 2], "text": "a,b=\\)"})
    candidates = [Candidate(b"slow", 9), Candidate(b"huge", failure="out of memory")]
    assert client.get_or_tune(odd, lambda: Measurement(b"\xff", 5, candidates, "log")) == b"\xff"
    assert client.get_or_tune(odd, never) == b"\xff"
    answers = client.lookup_many(
        [odd, GEMM, replace(odd, device="NVIDIA H20"), replace(odd, device="")]
    )
    assert [answer.match for answer in answers] == ["exact", "miss", "miss", "compatible"]
    [entry] = server.json("ls")
    assert entry["winner"]["candidates"][1]["reason"] == "out of memory"
    assert server.run("trace", "cat", server.json("trace", "ls")[0]["id"]).stdout == "log"
    with pytest.raises(TunebankError, match="product family"):
        client.lookup(replace(GEMM, arch="Hopper"))
    assert client.lookup(odd).hit


def test_a_refused_config_is_tuned_anew_and_replaced(server):
    client = client_of(server)
    client.put(GEMM, Measurement(b"unusable", 1))
    tuned = client.get_or_tune(GEMM, lambda: Measurement(b"good", 9), accept=b"good".__eq__)
    assert tuned == client.lookup(GEMM).config == b"good"


def test_a_plug_in_names_a_stock_result_and_stock_readers_get_the_first_winner(server):
    client, redis = client_of(server), Redis(server, server.connection["token"])
    redis("SET", AUTOTUNE_KEY, "{}")
    assert client.prefetch([], [ALIAS.file_hash])[1] == {ALIAS: Answer("exact", b"{}")}
    client.share(GEMM, Measurement(b"{}"), alias=ALIAS)
    assert [entry["kernel"] for entry in server.json("ls")] == ["gemm"]

    # The result is an H200's now, so an H100 with the same alias tunes for itself.
    h100 = replace(GEMM, device="NVIDIA H100 80GB HBM3")
    [answer], unnamed = client.prefetch([h100], [ALIAS.file_hash])
    assert (answer.hit, unnamed) == (False, {})
    client.share(h100, Measurement(b'{"h100": 1}'), alias=ALIAS)
    assert redis("GET", AUTOTUNE_KEY) == b"{}"

    # A stock writer's device is unknown, so it changes only what stock readers get.
    redis("SET", AUTOTUNE_KEY, '{"stock": 1}')
    assert redis("GET", AUTOTUNE_KEY) == b'{"stock": 1}'
    assert client.lookup(GEMM).config == b"{}"


def test_a_prefetch_gives_each_file_its_own_stock_results_as_they_change(server):
    client, redis = client_of(server), Redis(server, server.connection["token"])
    aliases = [Alias(f"{file:064x}", f"{tuning:064x}") for file in range(4) for tuning in range(3)]
    keys = {each: f"pt2:{each.tuning_hash}::{each.file_hash}:c1" for each in aliases}
    asked = [f"{file:064x}" for file in (3, 1, 1, 9)]
    draw, stored = random.Random(1), {}
    for step in range(80):
        alias = draw.choice(aliases)
        if draw.random() < 0.3:
            assert redis("DEL", keys[alias]) == f":{int(alias in stored)}"
            stored.pop(alias, None)
        else:
            stored[alias] = b'{"step": %d}' % step
            assert redis("SET", keys[alias], stored[alias]) == "+OK"
        expected = {each: config for each, config in stored.items() if each.file_hash in asked}
        found = client.prefetch([], asked)[1]
        assert {each: answer.config for each, answer in found.items()} == expected


def test_an_alias_can_be_named_once_its_stock_result_is_deleted(server):
    client, redis = client_of(server), Redis(server, server.connection["token"])
    redis("SET", AUTOTUNE_KEY, "{}")
    server.run("rm", "--producer", "inductor", "--kernel", "(unnamed)")
    client.share(GEMM, Measurement(b'{"named": 1}'), alias=ALIAS)
    assert redis("GET", AUTOTUNE_KEY) == b'{"named": 1}'


def test_stock_readers_are_not_given_a_config_that_would_crash_them(server):
    client_of(server).put(GEMM, Measurement(b"no JSON"), alias=ALIAS)
    assert Redis(server, server.connection["token"])("GET", AUTOTUNE_KEY) == "$-1"


def test_of_64_clients_one_tunes_and_all_get_its_config(server):
    together, tuners = threading.Barrier(64), []

    def rank(number):
        def tune():
            tuners.append(number)
            time.sleep(0.5)
            return Measurement(b"%d" % number)

        client = client_of(server)
        together.wait()
        return client.get_or_tune(GEMM, tune)

    with ThreadPoolExecutor(64) as ranks:
        configs = set(ranks.map(rank, range(64)))
    assert len(tuners) == 1
    assert configs == {b"%d" % tuners[0]}


def test_a_lease_is_kept_while_its_holder_lives_and_passes_on_when_it_is_killed(server):
    holder = start_script(
        server, "client.get_or_tune(shape(1), lambda: print(flush=True) or time.sleep(99))"
    )
    holder.stdout.readline()
    waiters = [
        start_script(server, f"print(client.get_or_tune(shape(1), tuned('{n}')))") for n in range(3)
    ]
    time.sleep(6.5)  # Longer than a lease lasts unless it is renewed.
    assert [waiter.poll() for waiter in waiters] == [None] * 3
    holder.kill()
    holder.communicate()
    assert len({waiter.communicate(timeout=60)[0] for waiter in waiters}) == 1
    [entry] = server.json("show", "--kernel", "gemm", "--signature", "M=1", "--arch", "sm90")
    assert len(entry["history"]) == 1


def test_a_waiter_runs_out_of_patience_and_still_agrees_with_the_holder(server):
    def slow_tuning():
        with ThreadPoolExecutor() as other_thread:
            impatient = client_of(server, patience=0.1)
            other_thread.submit(impatient.get_or_tune, GEMM, lambda: Measurement(b"first")).result()
        return Measurement(b"late")

    assert client_of(server).get_or_tune(GEMM, slow_tuning) == b"first"


def test_ranks_that_meet_two_kernels_in_opposite_order_do_not_deadlock(server):
    both_hold_a_lease = threading.Barrier(2)

    def rank(outer, inner):
        client, configs = client_of(server, patience=600), {}

        def tune_outer():
            both_hold_a_lease.wait(timeout=60)
            configs[inner] = client.get_or_tune(
                replace(GEMM, kernel=inner), lambda: Measurement(outer.encode())
            )
            return Measurement(outer.encode())

        configs[outer] = client.get_or_tune(replace(GEMM, kernel=outer), tune_outer)
        return configs

    with ThreadPoolExecutor(2) as ranks:
        first, second = ranks.map(rank, "ab", "ba", timeout=60)
    assert first == second


@pytest.mark.parametrize("fault", FAULTS)
def test_a_sick_server_costs_one_warning_and_two_seconds_at_most(server, fault):
    script = """
        import grpc
        started = time.monotonic()
        print(*{client.get_or_tune(shape(m), tuned("own")).decode() for m in range(200)})
        print(time.monotonic() - started)
    """
    with broken(server, fault) as variables:
        [config, seconds], warnings = run_script(server, script, **variables, TUNEBANK_TIMEOUT="")
    assert config == "own"
    assert len(warnings.splitlines()) == 1, warnings
    assert float(seconds) <= 2


def test_a_server_that_refuses_writes_is_still_read(server):
    client_of(server).put(GEMM, Measurement(b"stored"))
    with broken(server, "full"):
        client = client_of(server)
        assert (
            client.get_or_tune(replace(GEMM, kernel="new"), lambda: Measurement(b"own")) == b"own"
        )
        assert client.get_or_tune(GEMM, never) == b"stored"


def test_the_client_comes_back_when_the_server_does(server, monkeypatch, caplog):
    monkeypatch.setattr(_errors, "_warned", False)
    client = client_of(server, timeout=0.3, pause=0.01)
    client_of(server).put(GEMM, Measurement(b"stored"))
    server.process.send_signal(signal.SIGSTOP)

    def config():
        return client.get_or_tune(GEMM, lambda: Measurement(b"own"))

    assert config() == b"own"
    server.process.send_signal(signal.SIGCONT)
    wait_until(lambda: config() == b"stored", "it reconnects")
    assert len(caplog.records) == 1


def test_one_stall_does_not_make_ranks_disagree(server):
    job = """
        import grpc
        def tune(): time.sleep(0.01); return tunebank.Measurement(b"%d")
        for m in range(200): print(client.get_or_tune(shape(m), tune).decode(), flush=True)
    """
    ranks = [start_script(server, job % rank, TUNEBANK_TIMEOUT="") for rank in range(8)]
    firsts = [rank.stdout.readline() for rank in ranks]
    server.process.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    server.process.send_signal(signal.SIGCONT)
    configs = [first + rank.stdout.read() for first, rank in zip(firsts, ranks, strict=True)]
    assert [rank.communicate()[1] for rank in ranks] == [""] * 8
    assert len(set(configs)) == 1 and len(configs[0].split()) == 200


def test_a_job_can_fork_and_end_while_the_client_probes(server):
    script = """
        import os
        client.get_or_tune(shape(1), tuned("own"))
        for _ in range(20):
            if not (child := os.fork()):
                os._exit(client.get_or_tune(shape(2), tuned("own")) != b"own")
            print(os.waitpid(child, 0)[1])
            time.sleep(0.02)
    """
    with broken(server, "hung"):
        statuses, warnings = run_script(server, script, TUNEBANK_TIMEOUT="0.1")
    assert statuses == ["0"] * 20
    assert len(warnings.splitlines()) == 1, warnings


def test_an_answer_names_the_configs_that_are_revoked(server):
    client = client_of(server)
    client.put(GEMM, Measurement(b"bad", 1))
    server.run("revoke", "--kernel", "gemm", "--all")
    assert client.lookup(GEMM).revoked_configs == (b"bad",)
    for number in range(40):  # The history forgets it.
        client.put(GEMM, Measurement(b"good %d" % number), "replace")
    other_device = replace(GEMM, device="NVIDIA H20")
    answers = client.lookup_many([GEMM, other_device])
    assert [(each.hit, each.revoked_configs) for each in answers] == [
        (True, (b"bad",)),
        (False, ()),
    ]


def test_importing_starts_nothing(server):
    script = """
        import threading, tunebank.plugins
        tunebank.plugins.install()
        print(threading.active_count(), "grpc" in sys.modules, type(sys.meta_path[0]).__name__)
    """
    assert run_script(server, script)[0] == ["1", "False", "AfterImport"]
    server.stop()
    assert run_script(server, script)[0][2] != "AfterImport"


def test_forks_and_spawned_children_finish(server, tmp_path):
    script = """
        import multiprocessing, os
        def child(): print(client.get_or_tune(shape(1), tuned("own")).decode(), flush=True)
        def run(method):
            process = multiprocessing.get_context(method).Process(target=child)
            process.start()
            process.join()
            assert process.exitcode == 0
        if __name__ == "__main__":
            run("fork")
            child()
            client.put(shape(1), tunebank.Measurement(b"stored"), "replace")
            run("fork")
            run("spawn")
            child()
    """
    (tmp_path / "job.py").write_text(PRELUDE + textwrap.dedent(script))
    main = f"import runpy; runpy.run_path({str(tmp_path / 'job.py')!r}, run_name='__main__')"
    # Only the fork that comes after the parent has used gRPC cannot reach the server.
    assert run_script(server, main)[0] == ["own", "own", "own", "stored", "stored"]


def test_a_miss_in_a_pools_worker_fails_the_job(server):
    script = """
        import multiprocessing
        def work(m): return client.get_or_tune(shape(m), tuned("own"))
        with multiprocessing.get_context("fork").Pool(1) as pool: pool.map(work, [1, 2])
    """
    assert "2 missed" in run_script(server, script, status=1, TUNEBANK_REQUIRE_HIT="1")[1]
    assert run_script(server, script, TUNEBANK_REQUIRE_HIT="1") == ([], "")


def test_a_job_is_recorded_and_replayed_with_no_server(server, tmp_path):
    job = "print(*(client.get_or_tune(shape(m), tuned('%s')).decode() for m in %s))"
    run_script(server, job % ("hit", (1, 9)))
    assert run_script(server, job % ("new", (1, 2)), TUNEBANK_RECORD="ci")[0] == ["hit", "new"]
    server.run("pull", "ci", "--out", tmp_path / "files")
    assert server.json("push", tmp_path / "files", "--bundle", "again")["unchanged"] == 2
    file = tmp_path / "ci.tunebundle"
    server.run("pull", "ci", "--format", "tunebundle", "--out", file)

    replay = job % ("own", (1, 2, 9, 10))
    assert run_script(server, replay, TUNEBANK_BUNDLE="ci@1") == (["hit", "new", "own", "own"], "")
    assert server.json("stats")["entries"] == 3
    server.stop()
    frozen = {"TUNEBANK_BUNDLE": str(file), "TUNEBANK_REQUIRE_HIT": "1"}
    assert run_script(server, job % ("own", (1, 2)), **frozen) == (["hit", "new"], "")
    listed = run_script(server, replay, status=1, **frozen)[1].splitlines()[1:]
    assert [json.loads(line)["signature"] for line in listed] == ["M=10", "M=9"]


def test_a_recording_collects_every_process_and_spares_other_bundles(server):
    job = "client.get_or_tune(shape(0), tuned('all')); client.get_or_tune(shape(%d), tuned('own'))"
    ranks = [start_script(server, job % rank, TUNEBANK_RECORD="ci") for rank in range(1, 9)]
    assert [rank.communicate(timeout=120)[1] for rank in ranks] == [""] * 8
    assert server.json("show", "ci")["counts"]["read"] == 9
    run_script(server, job % 1, TUNEBANK_RECORD="ci")
    assert server.json("show", "ci")["version"] == 8

    server.push_examples()
    assert "not a recording" in run_script(server, job % 1, TUNEBANK_RECORD="example")[1]
    assert server.json("show", "example")["version"] == 1


@pytest.mark.filterwarnings("ignore:Unexpected end-group tag")
def test_a_damaged_bundle_file_gives_no_result(server, tmp_path):
    server.push_examples()
    file = tmp_path / "example.tunebundle"
    server.run("pull", "example", "--format", "tunebundle", "--out", file)
    whole = file.read_bytes()
    attention = Selector("attention", {"seq": 4096, "heads": 32}, "gfx1250", compute_units=256)
    assert Client(Settings(bundle=str(file))).lookup(attention).config == b"block_q=256"
    for place in range(0, len(whole), 7):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :],
        ):
            file.write_bytes(damaged)
            with pytest.raises(TunebankError, match="example.tunebundle"):
                Client(Settings(bundle=str(file))).lookup(attention)
