"""Starting, refusing to start, stopping and crashing."""

import itertools
import random
import signal
import stat
import subprocess
import threading
import time

import grpc
import pytest
from harness import GEMM, daemon_command, files_in, wait_until


def refusal_of(*arguments, **addresses):
    second = subprocess.run(
        daemon_command(*arguments, **addresses), capture_output=True, text=True, timeout=60
    )
    assert second.returncode == 1
    return second.stderr


def test_secrets_are_private_and_outlast_a_restart(server):
    token = server.connection["token"]
    for name, mode in {"connection.json": 0o600, "token": 0o600, "db": 0o700}.items():
        assert stat.S_IMODE((server.data / name).stat().st_mode) == mode
    assert server.stop() == 0
    assert not (server.data / "connection.json").exists()
    server.start()
    assert server.connection["token"] == token
    assert token not in server.log.read_text()


def test_a_second_server_on_the_same_folder_is_refused(server):
    before = set(server.data.rglob("*"))
    assert "in use by another tunebankd" in refusal_of(server.data)
    assert set(server.data.rglob("*")) == before
    server.run("stats")


@pytest.mark.parametrize("door", ["grpc", "redis", "http"])
def test_a_second_server_on_the_same_port_is_refused(server, tmp_path, door):
    address = server.connection[door]
    message = refusal_of(tmp_path / "second", **{door: address})
    assert f"{address}: Address already in use" in message
    assert not (tmp_path / "second").exists()


def test_a_folder_from_a_newer_release_is_left_alone(server):
    server.stop()
    (server.data / "FORMAT").write_text("99\n")
    before = files_in(server.data)
    assert "format version 99, which is newer" in refusal_of(server.data)
    assert files_in(server.data) == before


def test_sigterm_lets_an_upload_finish_but_not_for_ever(server):
    add = ("trace", "add", "-", *GEMM)
    prompt, stuck = (server.spawn(*add, stdin=subprocess.PIPE) for _ in range(2))
    for upload in (prompt, stuck):
        upload.stdin.write(b"x" * 20_000_000)
    server.process.terminate()
    wait_until(lambda: "draining" in server.log.read_text(), "it drains")
    trace_id = prompt.communicate(b"end")[0].decode().strip()
    assert server.process.wait(timeout=60) == 0
    stuck.communicate()
    assert (prompt.returncode, stuck.returncode) == (0, 3)
    server.start()
    assert [trace["id"] for trace in server.json("trace", "ls")] == [trace_id]


def put_until_the_server_dies(api, remote, numbers, acknowledged):
    for number in numbers:
        request = api.service.PutRequest(
            key={"kernel": "put", "signature": f"n={number}", "arch": "sm90"},
            measurement={"config": b"%d" % number},
        )
        try:
            remote.stub.Put(request, metadata=remote.auth, timeout=60)
        except grpc.RpcError:
            return
        acknowledged.append(number)


def look_up(api, remote, producer, kernel, signatures):
    keys = [
        {"producer": producer, "kernel": kernel, "signature": each, "arch": "sm90"}
        for each in signatures
    ]
    request = api.service.LookupRequest(queries=[{"keys": keys}])
    return [answer.config for answer in remote.stub.Lookup(request, metadata=remote.auth).answers]


# The larger size is committed as a sorted file, the smaller through the log.
@pytest.mark.parametrize("rows", [8_000, 30_000])
def test_a_kill_leaves_a_bundle_whole_or_absent_and_loses_no_write(
    server, api, connect, tmp_path, rows
):
    generator = random.Random(rows)
    signatures = [f"M={m}" for m in range(rows)]
    numbers = itertools.count()
    acknowledged = []
    outcomes = set()
    seconds = None
    # The first push is killed just after its end, the second at once, and the rest in between.
    for attempt, share in enumerate([None, 0, *(generator.uniform(0.4, 1.1) for _ in range(8))]):
        name = f"b{attempt}"
        file = tmp_path / f"{name}.jsonl"
        line = f'{{"producer":"{name}","kernel":"k","arch":"sm90","config":"c","signature":"%s"}}\n'
        file.write_text("".join(line % signature for signature in signatures))
        compiler = threading.Thread(
            target=put_until_the_server_dies, args=(api, connect(server), numbers, acknowledged)
        )
        compiler.start()
        started = time.monotonic()
        push = server.spawn("push", file, "--bundle", name, "--trace", file)
        if share is None:
            assert push.wait() == 0
            seconds = time.monotonic() - started
        else:
            time.sleep(share * seconds)
        server.stop(signal.SIGKILL)
        push.communicate()
        compiler.join()
        server.start()

        remote = connect(server)
        whole = bool(server.json("ls", "--bundles", name))
        outcomes.add(whole)
        assert whole or push.returncode == 3
        assert set(look_up(api, remote, name, "k", signatures)) == {b"c" if whole else b""}
        counted = {
            each["producer"]: each["entries"] for each in server.json("stats")["entry_counts"]
        }
        assert counted.get(name, 0) == (rows if whole else 0)
        traces = [each["id"] for each in server.json("trace", "ls") if each["bundle"] == name]
        assert len(traces) == whole
        if whole:
            server.run("pull", name, "--out", tmp_path / name)
            assert files_in(tmp_path / name) == {file.name: file.read_bytes()}
            assert server.run("trace", "cat", traces[0]).stdout == file.read_text()
        stored = look_up(api, remote, "", "put", [f"n={number}" for number in acknowledged])
        assert stored == [b"%d" % number for number in acknowledged]
    assert outcomes == {True, False}
    assert acknowledged
