"""Clients and files that ask for too much."""

import contextlib
import gzip
import resource
import socket
import struct
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from browser import fetch
from harness import GEMM
from test_redis import Redis

pytestmark = pytest.mark.memory


def test_strangers_large_calls_are_refused_without_being_held(server, connect):
    request = b"\x0a\x80\x80\x80\x1e" + bytes(0x3C00000)  # 60 MiB.

    def call(method):
        with contextlib.suppress(grpc.RpcError):
            return connect(server).channel.unary_unary(method)(request, timeout=60)

    methods = ["/tunebank.v1.Tunebank/Put", "/tunebank.v1.Tunebank/Lookup", "/absent/Method"]
    methods += ["/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"]
    before = server.megabytes()
    with ThreadPoolExecutor(5) as pool:
        replies = list(pool.map(call, [*methods, "/grpc.health.v1.Health/Check"]))
    assert replies[:-1] == [None] * 4
    assert server.megabytes() - before < 50


def test_a_compressed_call_cannot_unpack_past_the_limit(server, connect):
    remote = connect(server)
    call = remote.channel.unary_unary("/tunebank.v1.Tunebank/Put")
    before = server.megabytes()
    failed = call.future(bytes(500 << 20), metadata=remote.auth, compression=grpc.Compression.Gzip)
    assert failed.exception().code() != grpc.StatusCode.OK
    assert server.megabytes() - before < 100


def test_silent_strangers_push_out_only_each_other(server):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    known = Redis(server, server.connection["token"])
    before = server.megabytes()
    with contextlib.ExitStack() as stack:
        for door, count, start in (
            ("redis", 2600, b"*3\r\n$3"),
            ("http", 600, b"GET /" + b"a" * 99_000),
        ):
            address = server.connection[door].split(":")
            crowd = [
                stack.enter_context(socket.create_connection(address, 30)) for _ in range(count)
            ]
            for each in crowd:
                with contextlib.suppress(OSError):
                    each.sendall(start)
            with contextlib.suppress(ConnectionResetError):
                assert crowd[0].recv(1) == b""
        assert known("PING") == Redis(server, server.connection["token"])("PING") == "+PONG"
        assert fetch(server, "/", server.connection["token"]).status == 200
    assert server.megabytes() - before < 150


def test_one_tokens_stalled_calls_leave_room_for_the_others(server, connect):
    hog = server.token("hog", "read")
    call = connect(server).channel.stream_stream("/tunebank.v1.Tunebank/Lookup")
    metadata = [("authorization", "Bearer " + hog["TUNEBANK_TOKEN"])]

    def silence():
        while not finished:
            time.sleep(0.5)
        yield b""

    finished = False
    calls = [call(silence(), metadata=metadata) for _ in range(2001)]
    try:
        while not any(each.done() for each in calls):
            time.sleep(0.1)
        assert "calls in progress" in server.run("ls", env=hog, status=3).stderr
        server.run("put", *GEMM, "--config", "c")
    finally:
        finished = True


def test_an_oversized_page_request_gets_a_clear_refusal(server):
    assert fetch(server, "/?q=" + "a" * 164_000).status == 413
    assert (
        fetch(server, "/signin", headers={"Content-Length": "999999"}, method="POST").status == 413
    )


def test_bombs_are_refused_in_little_memory(server, tmp_path):
    member = gzip.compress(b" " * (64 << 20))
    (tmp_path / "rows.jsonl.gz").write_bytes(member * 200)
    (tmp_path / "deep.jsonl").write_text('{"config": ' + "[" * 1_000_000)
    stream = zlib.compress(bytes(200 << 20))
    for name, claimed in (("honest", 200 << 20), ("lying", 100)):
        body = b"TUNEBUNDLE\r\n" + struct.pack("<III", 1, len(stream), claimed) + stream + bytes(4)
        (tmp_path / f"{name}.tunebundle").write_bytes(body + struct.pack("<I", zlib.crc32(body)))
    for name in ("rows.jsonl.gz", "deep.jsonl", "honest.tunebundle", "lying.tunebundle"):
        push = server.spawn("push", tmp_path / name, "--bundle", "b", text=True)
        resource.prlimit(push.pid, resource.RLIMIT_CPU, (30, 30))
        resource.prlimit(push.pid, resource.RLIMIT_DATA, (300 << 20, 300 << 20))
        assert name in push.communicate()[1]
        assert push.returncode == 2
    assert not any(server.json("stats").values())
