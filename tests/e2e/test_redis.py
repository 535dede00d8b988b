"""The Redis door, over plain sockets and with Redis's own tools."""

import json
import os
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from faults import fill_disk
from harness import wait_until

AUTOTUNE_KEY = f"pt2:{'a' * 64}::{'b' * 64}:c1"
AUTOTUNE_VALUE = b'{"XBLOCK": 256,  "num_warps": 4, "time_taken_ms": 250}'
BUNDLE_KEY = f"pt2:bundled-autotune-v1::{'c' * 64}:c1"


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


class Redis:
    """Gives a bulk string as bytes, an array as a list, and any other reply as its line."""

    def __init__(self, server, *credentials):
        host, port = server.connection["redis"].split(":")
        self.socket = socket.create_connection((host, port), timeout=60)
        self.replies = self.socket.makefile("rb")
        if credentials:
            assert self("AUTH", *credentials) == "+OK"

    def __call__(self, *words):
        self.socket.sendall(encode(*words))
        return self.read()

    def read(self):
        line = self.replies.readline().decode().removesuffix("\r\n")
        if line.startswith("$") and line != "$-1":
            return self.replies.read(int(line[1:]) + 2)[:-2]
        if line.startswith(("*", "%")):
            return [self.read() for _ in range(int(line[1:]) * (2 if line[0] == "%" else 1))]
        return line


@pytest.fixture
def redis(server):
    return Redis(server, server.connection["token"])


def test_values_come_back_byte_for_byte_after_a_kill(server, redis):
    values = {
        AUTOTUNE_KEY: AUTOTUNE_VALUE,
        "pt2:dynamo-pgo::job:None::c1": b"{}",
        b"\0\r\n\xff": b"",
        "large": os.urandom(5_000_000),
    }
    for key, value in values.items():
        assert redis("SET", key, b"{}" + b" " * 9000) == redis("SET", key, value) == "+OK"
    server.process.kill()
    server.process.wait()
    server.start()
    assert Redis(server, server.connection["token"])("MGET", *values, "absent") == [
        *values.values(),
        "$-1",
    ]
    [entry] = server.json("ls")
    assert (entry["producer"], entry["arch"]) == ("inductor", "unknown")
    assert "time_us" not in entry["winner"]
    stats = server.json("stats")
    assert (stats["blobs"], stats["blob_bytes"]) == (3, 5_000_002)


def test_exists_and_del(server, redis):
    keys = (AUTOTUNE_KEY, "blob", "absent")
    assert redis("SET", AUTOTUNE_KEY, AUTOTUNE_VALUE) == redis("SET", "blob", "x" * 9000) == "+OK"
    assert redis("EXISTS", *keys) == redis("DEL", *keys) == ":2"
    assert redis("EXISTS", *keys) == redis("DEL", *keys) == ":0"
    stats = server.json("stats")
    assert (stats["entries"], stats["blobs"], stats["blob_bytes"]) == (0, 0, 0)
    assert server.json("ls") == []


def test_handshakes(server):
    redis = Redis(server)
    assert redis("CLIENT", "SETINFO", "LIB-NAME", "redis-py") == "+OK"
    assert redis("PING").startswith("-NOAUTH")
    assert redis("HELLO", 4).startswith("-NOPROTO")
    assert redis("HELLO", 3, "AUTH", "default", "wrong").startswith("-WRONGPASS")
    hello = redis("HELLO", 3, "AUTH", "default", server.connection["token"], "SETNAME", "ci")
    assert hello[hello.index(b"proto") + 1] == ":3"
    assert redis("CLIENT", "MAINT_NOTIFICATIONS", "ON").startswith("-ERR")
    assert redis("get", "absent") == "_"
    assert b"redis_version:" in redis("INFO")
    assert redis("FLUSHALL").startswith("-ERR unknown command")
    assert redis("SET", "k", "v", "EX", 1).startswith("-ERR")
    assert [redis("QUIT"), redis.read()] == ["+OK", ""]


def test_a_pipeline_keeps_its_order_however_it_is_cut(redis):
    commands = (
        encode("SET", "k", "a\r\nb") + encode("GET", "k") + b"\r\nPING\r\n" + encode("DEL", "k")
    )
    redis.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for step in (1, 2, 7, len(commands)):
        for start in range(0, len(commands), step):
            redis.socket.sendall(commands[start : start + step])
        assert [redis.read() for _ in range(4)] == ["+OK", b"a\r\nb", "+PONG", ":1"]


def test_users_and_databases_are_namespaces(server, redis):
    url = urlsplit(
        server.json("env", env={"TUNEBANK_NAMESPACE": "team"})["TORCHINDUCTOR_REDIS_URL"]
    )
    team = Redis(server, url.username, url.password)
    assert team("SET", AUTOTUNE_KEY, AUTOTUNE_VALUE) == "+OK"
    assert len(server.json("ls", env={"TUNEBANK_NAMESPACE": "team"})) == 1
    assert redis("GET", AUTOTUNE_KEY) == "$-1"
    assert [team("SELECT", 1), team("GET", AUTOTUNE_KEY)] == ["+OK", "$-1"]
    assert [team("SELECT", 0), team("GET", AUTOTUNE_KEY)] == ["+OK", AUTOTUNE_VALUE]


@pytest.mark.rocksdb
def test_a_refused_get_or_set_is_nil_and_is_counted_and_logged(server, redis):
    member = f"{'d' * 64}.best_config"
    assert redis("SET", BUNDLE_KEY, json.dumps({member: {}})) == redis("SET", "k", "kept") == "+OK"
    stranger = Redis(server)
    reader = Redis(server, server.json("env", "--read-only")["TUNEBANK_TOKEN"])
    refused = [
        stranger("GET", "k"),
        stranger("SET", "k", "stranger"),
        reader("SET", "k", "reader"),
        redis("GET", "k" * 5000),
        redis("SET", AUTOTUNE_KEY, "not JSON"),
        redis("SET", BUNDLE_KEY, json.dumps({f"../../{member}": {}})),
        redis("SET", BUNDLE_KEY, json.dumps({"/tmp/module.py": {}})),
        redis("SET", BUNDLE_KEY, json.dumps({member: "text"})),
    ]
    assert set(refused) == {"$-1"}
    assert reader("DEL", "k").startswith("-NOPERM")
    assert server.json("stats")["redis_refusals"] == len(refused)
    assert "only read" in server.log.read_text()
    fill_disk(server)
    assert redis("SET", "k", "full") == "$-1"
    assert reader("MGET", "k", BUNDLE_KEY) == [b"kept", json.dumps({member: {}}).encode()]


@pytest.mark.parametrize(
    "sent",
    [
        b"*1\r\n$99999999999\r\n",
        b"*9999999\r\n",
        b"*1\r\n:1\r\n",
        b"*1\r\n$1\r\nab\r\n",
        b"x" * 16384,
    ],
    ids=["huge string", "huge array", "not a string", "wrong length", "endless line"],
)
def test_a_malformed_command_ends_only_its_connection(server, redis, sent):
    other = Redis(server)
    other.socket.sendall(sent)
    assert other.read() == ""
    assert redis("PING") == "+PONG"


@pytest.mark.memory
def test_strangers_large_values_are_refused_without_being_held(server):
    before = server.megabytes()
    strangers = [Redis(server) for _ in range(4)]
    command = encode("SET", "k", b"x" * 50_000_000)
    for stranger in strangers:
        stranger.socket.sendall(command[:-10])
    for stranger in strangers:
        stranger.socket.sendall(command[-10:] + encode("AUTH", server.connection["token"]))
        assert [stranger.read(), stranger.read(), stranger("EXISTS", "k")] == ["$-1", "+OK", ":0"]
    assert server.megabytes() - before < 40


def test_redis_tools_work_and_the_server_stops_under_their_load(server):
    host, port = server.connection["redis"].split(":")
    door = ["-h", host, "-p", port, "-a", server.connection["token"]]
    lines = b"".join(encode("SET", n, n) for n in range(100))
    piped = subprocess.run(["redis-cli", *door, "--pipe"], input=lines, capture_output=True)
    assert b"errors: 0, replies: 100" in piped.stdout
    benchmark = ["redis-benchmark", *door, "-t", "ping,set,get", "-P", "8", "-r", "99", "--csv"]
    timed = subprocess.run([*benchmark, "-n", "2000"], capture_output=True, check=True)
    assert b'"GET"' in timed.stdout

    hammer = ["redis-benchmark", *door, "-t", "set", "-r", "99999", "-n", "1000000"]
    with subprocess.Popen(hammer, stdout=subprocess.DEVNULL) as load:
        wait_until(lambda: server.json("stats")["blobs"] > 1000, "the load runs")
        assert server.stop() == 0
        load.kill()


def test_env_prints_exports_for_a_shell(server):
    exports = server.run("env", env={"TUNEBANK_NAMESPACE": "a/b"}).stdout
    script = exports + 'redis-cli -u "$TORCHINDUCTOR_REDIS_URL" set k v; echo "$TUNEBANK_URL"'
    shown = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
    assert shown == f"OK\ngrpc://{server.connection['grpc']}\n"
    assert server.json("stats", env={"TUNEBANK_NAMESPACE": "a/b"})["blobs"] == 1


def test_pipelined_writes_keep_their_order_and_their_own_replies(redis):
    commands = [("SET", "a", 1), ("SET", AUTOTUNE_KEY, "not JSON"), ("SET", "a", 2), ("GET", "a")]
    commands += [("SET", AUTOTUNE_KEY, f'{{"n": {n}}}') for n in (1, 2)]
    commands += [("SET", "b", 3), ("DEL", "b"), ("MGET", AUTOTUNE_KEY, "b")]
    redis.socket.sendall(b"".join(encode(*each) for each in commands))
    replies = ["+OK", "$-1", "+OK", b"2", "+OK", "+OK", "+OK", ":1", [b'{"n": 2}', "$-1"]]
    assert [redis.read() for _ in commands] == replies
