"""Who may do what, on every door."""

import json
import re
import time

import grpc
import pytest
from browser import fetch
from harness import EXAMPLES, GEMM, ROOT, gemm, wait_until
from test_redis import Redis

# An operator is an admin of every namespace, and a monitor is a reader of them all.
ANYONE, READ, WRITE, ADMIN, OPERATOR, MONITOR = [
    "anyone",
    "read",
    "write",
    "admin",
    "operator",
    "monitor",
]
MAY = {
    "no token": {ANYONE},
    "wrong token": {ANYONE},
    "foreign admin": {ANYONE},
    "reader": {ANYONE, READ},
    "admin's reading form": {ANYONE, READ},
    "admin elsewhere, reader here": {ANYONE, READ},
    "reader of all": {ANYONE, READ, MONITOR},
    "writer": {ANYONE, READ, WRITE},
    "admin": {ANYONE, READ, WRITE, ADMIN},
    "server's own": {ANYONE, READ, WRITE, ADMIN, OPERATOR, MONITOR},
}

CALLS = {
    READ: "Lookup LookupPacked Lease ListEntries GetEntries Explain Suggest ListWanted Diff "
    "ListActs PullBundle FetchBundle GetBundle ListBundles ReadTrace ListTraces GetTrace "
    "ReadEvents SearchTraces DiffTraces ListDebugRules GetStats GetAccess CreateSignInLink",
    WRITE: "Put EditWanted PushBundle AddTrace",
    ADMIN: "PerformAct AddDebugRule RemoveDebugRules CreateToken ListTokens RevokeToken",
    OPERATOR: "Backup CheckStore",
}
COMMANDS = {
    ANYONE: ["HELLO 2", "CLIENT SETNAME a", "AUTH wrong", "QUIT"],
    READ: ["GET k", "MGET k", "EXISTS k", "PING", "ECHO a", "INFO", "SELECT 0"],
    WRITE: ["SET other v", "DEL other"],
}
PAGES = {
    ANYONE: "/healthz /readyz /style.css /script.js /icon.svg",
    READ: "/ /search /kernel /entry /why /traces /trace /trace/raw /trace/diff /bundles /bundle "
    "/diff /wanted /debug /log /signout",
    ADMIN: "/confirm",
    MONITOR: "/metrics",
}


@pytest.fixture
def tokens(server):
    """Each kind of caller's token, for the namespace `default`."""

    def token(role, *flags):
        return server.token("t", role, *flags)["TUNEBANK_TOKEN"]

    admin = token("admin")
    reading = server.json("env", "--read-only", env={"TUNEBANK_TOKEN": admin})["TUNEBANK_TOKEN"]
    return {
        "no token": "",
        "wrong token": admin[:-1] + "x",
        "foreign admin": token("admin", "--namespace", "defaul", "--namespace", "default2*"),
        "reader": token("read"),
        "admin's reading form": reading,
        "admin elsewhere, reader here": token("admin", "--namespace", "pr", "--read", "default"),
        "reader of all": token("read", "--namespace", "*"),
        "writer": token("write", "--namespace", "def*"),
        "admin": admin,
        "server's own": server.connection["token"],
    }


def test_every_call(server, api, connect, tokens):
    needs = {name: need for need, names in CALLS.items() for name in names.split()}
    assert set(needs) == set(api.service.DESCRIPTOR.services_by_name["Tunebank"].methods_by_name)
    channel = connect(server).channel
    for who, token in tokens.items():
        metadata = [("authorization", f"Bearer {token}"), ("tunebank-namespace", "default")]
        for name, need in needs.items():
            call = channel.stream_stream(f"/tunebank.v1.Tunebank/{name}")
            try:
                refused = list(call(iter([b""]), metadata=metadata)) is None
            except grpc.RpcError as error:
                refused = error.code().name in ("UNAUTHENTICATED", "PERMISSION_DENIED")
            assert refused == (need not in MAY[who]), (who, name)


def test_every_redis_command(server, tokens):
    source = (ROOT / "server/redis/redis_session.cc").read_text()
    listed = {command.split()[0] for commands in COMMANDS.values() for command in commands}
    assert listed == set(re.findall(r'\{"([A-Z]+)", \d', source))
    Redis(server, server.connection["token"])("SET", "k", "v")
    for who, token in tokens.items():
        for need, commands in COMMANDS.items():
            for command in commands:
                redis = Redis(server)
                redis("AUTH", "default", token)
                reply = redis(*command.split())
                refused = reply in ("$-1", ["$-1"]) or str(reply).startswith(("-NOAUTH", "-NOPERM"))
                assert refused == (need not in MAY[who]), (who, command, reply)


def test_every_page(server, tokens):
    needs = {path: need for need, paths in PAGES.items() for path in paths.split()}
    source = (ROOT / "server/web/web_door.cc").read_text()
    assert {*needs, "/signin"} == set(re.findall(r'"(/[a-z/.]*)"', source))
    for who, token in tokens.items():
        for path, need in needs.items():
            status = fetch(server, path, token, headers={"tunebank-namespace": "default"}).status
            assert (status in (401, 403)) == (need not in MAY[who]), (who, path)
        signed = fetch(server, "/signin", form={"token": token, "namespace": "default"})
        assert (signed.status == 303) == (READ in MAY[who])


def test_nothing_crosses_a_namespace(server):
    server.push_examples()
    trace = server.json("trace", "add", EXAMPLES / "logs/gfx1250_job.log")["id"]
    server.run("put", *GEMM, "--config", "c")
    server.run("pin", *GEMM)
    server.run("get", *gemm(5), status=1)
    server.run("debug", "on", "ptxas")
    server.token("secret", "read")
    Redis(server, server.connection["token"])("SET", "k", "v")
    Redis(server)("GET", "k")

    other = server.token("pr", "admin", "--namespace", "default2")
    assert not any(server.json("stats", env=other).values())
    for listing in ("ls", "ls --bundles", "trace ls", "wanted", "log", "debug ls"):
        assert server.json(*listing.split(), env=other) == [], listing
    assert [each["name"] for each in server.json("token", "ls", env=other)] == ["pr"]
    assert server.json("why", *GEMM, env=other, status=1)["closest"] == []
    for miss in (["suggest", *GEMM], ["trace", "cat", trace], ["trace", "grep", "fault"]):
        server.run(*miss, env=other, status=1)
    server.run("token", "revoke", "secret", env=other, status=1)
    assert Redis(server, other["TUNEBANK_TOKEN"])("GET", "k") == "$-1"
    assert b"gemm" not in fetch(server, "/?format=json", other["TUNEBANK_TOKEN"]).body


def test_a_pull_request_reads_main_and_writes_only_its_own(server):
    main = {"TUNEBANK_NAMESPACE": "main"}
    server.run("put", *GEMM, "--config", "trusted", env=main)
    job = server.token("pr-7", "write", "--namespace", "pr-7", "--read", "main")
    assert server.run("get", *GEMM, env=job | main).stdout == "trusted\n"
    server.run("put", *GEMM, "--config", "mine", "--mode", "replace", env=job | main, status=3)
    server.run("put", *GEMM, "--config", "mine", env=job | {"TUNEBANK_WRITER": "the-boss"})
    own = {"TUNEBANK_NAMESPACE": "pr-7"}
    assert server.json("ls", env=own)[0]["winner"]["writer"] == "pr-7:the-boss"
    assert server.json("revoke", "--writer", "pr-7", env=own)["winners_changed"] == 1

    redis = Redis(server, "main", job["TUNEBANK_TOKEN"])
    assert (redis("SELECT", 1), redis("SET", "k", "v")) == ("+OK", "$-1")


def test_an_admin_gives_away_no_more_than_it_has(server):
    lead = server.token(
        "lead", "admin", "--namespace", "team*", "--read", "main", "--expires", "2h"
    )
    create = ("token", "create", "x", "--role", "write", "--expires")
    lead["TUNEBANK_NAMESPACE"] = "team"
    for flags in (["3h"], ["1h", "--namespace", "*"], ["1h", "--namespace", "tea*"]):
        server.run(*create, *flags, env=lead, status=3)
    server.run(*create, "1h", "--namespace", "main", env=lead, status=3)
    server.run(*create, "1h", "--namespace", "team-a", "--read", "main", env=lead)


def test_a_token_outlasts_a_restart_and_ends_everywhere_at_once(server):
    job = server.token("job", "write")
    secret = job["TUNEBANK_TOKEN"]
    server.restart("--log-format", "json")
    reading = {"TUNEBANK_TOKEN": server.json("env", "--read-only", env=job)["TUNEBANK_TOKEN"]}
    redis = Redis(server, secret)
    assert redis("SET", "k", "v") == "+OK"
    cookie = fetch(server, "/signin", form={"token": secret}).headers["Set-Cookie"].split(";")[0]
    upload = server.spawn("trace", "add", "-", env=job, stdin=-1)
    upload.stdin.write(b"x\n" * 5_000_000)

    server.run("token", "revoke", "job")
    upload.communicate()
    assert (upload.returncode, server.json("trace", "ls")) == (3, [])
    assert (redis("GET", "k"), redis("PING")[:7]) == ("$-1", "-NOAUTH")
    assert fetch(server, "/", headers={"Cookie": cookie}).status == 401
    for each in (job, reading):
        server.run("stats", env=each, status=3)
    stored = [file.read_bytes() for file in (server.log, *server.data.glob("db/*.*"))]
    assert secret[-40:].encode() not in b"".join(stored)
    assert json.loads(server.log.read_text().splitlines()[-1])["event"] == "refused"


def test_a_token_expires(server):
    started = time.monotonic()
    redis = Redis(server, server.token("brief", "read", "--expires", "2s")["TUNEBANK_TOKEN"])
    wait_until(lambda: "expired" in redis("PING"), "it expires")
    assert time.monotonic() - started >= 2


def test_anonymous_access_is_as_narrow_as_its_flags(server):
    server.run("put", *GEMM, "--config", "c")
    Redis(server, server.connection["token"])("SET", "k", "v")
    server.restart("--anonymous", "read")
    nobody = {"TUNEBANK_URL": "grpc://" + server.connection["grpc"], "TUNEBANK_DATA": "/absent"}
    assert server.run("get", *GEMM, env=nobody).stdout == "c\n"
    server.run("put", *GEMM, "--config", "d", env=nobody, status=3)
    server.run("ls", env=nobody | {"TUNEBANK_NAMESPACE": "other"}, status=3)
    server.run("ls", env=nobody | {"TUNEBANK_TOKEN": "wrong"}, status=3)
    redis = Redis(server)
    assert (redis("GET", "k"), redis("SET", "k", "w")) == (b"v", "$-1")
    assert (fetch(server, "/search").status, fetch(server, "/metrics").status) == (200, 403)
