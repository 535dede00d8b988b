"""Starting, refusing to start, stopping and crashing."""

import stat
import subprocess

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
