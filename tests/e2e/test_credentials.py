"""What `tunebank env` gives away, and what a reader can learn of it."""

import base64
import json
import pickle
import random
import subprocess

import pytest
from credentials import all_that_a_reader_gets, password_in, with_base64_decoded
from harness import BIN, GEMM, ROOT, Server, wait_until
from test_redis import Redis

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
WRONG = "-WRONGPASS"


def graph_of(variables, padding=b""):
    """A Redis value of the shape that PyTorch writes."""
    script = "".join(f"os.environ['{name}'] = '{value}'\n" for name, value in variables.items())
    pickled = pickle.dumps({"kernels": padding, "script": f"import os\n{script}"})
    return json.dumps({"data": base64.b64encode(pickled).decode(), "time_taken_ms": 1}).encode()


def unpickled(graph):
    return pickle.loads(base64.b64decode(json.loads(graph)["data"]))


def redis_password(server, *flags, **variables):
    return password_in(server.json("env", *flags, env=variables)["TORCHINDUCTOR_REDIS_URL"])


def test_the_urls_password_opens_one_namespace_of_the_redis_endpoint(server):
    password = redis_password(server, TUNEBANK_NAMESPACE="team")
    assert server.connection["token"] not in server.json("env")["TORCHINDUCTOR_REDIS_URL"]
    assert Redis(server, "team", password)("SET", "k", "v") == "+OK"
    for user in ([], ["default"], ["team/1"], ["tea"]):
        assert Redis(server)("AUTH", *user, password).startswith(WRONG)
    stolen = {"TUNEBANK_TOKEN": password, "TUNEBANK_NAMESPACE": "team"}
    assert "token is wrong" in server.run("ls", env=stolen, status=3).stderr
    assert b"refusals:0" in Redis(server, "team", password)("INFO")  # Those are the whole server's.


def test_it_writes_only_if_its_token_does_and_ends_with_it(server):
    writer, reader = server.token("writer", "write"), server.token("reader", "read")
    for password in (
        redis_password(server, "--read-only", **writer),
        redis_password(server, **reader),
        redis_password(server, **server.json("env", "--read-only")),
    ):
        assert Redis(server, "default", password)("SET", "k", "v") == "$-1"
    password = redis_password(server, **writer)
    connected = Redis(server, "default", password)
    assert connected("SET", "k", "v") == "+OK"
    server.run("token", "revoke", "writer")
    assert connected("GET", "k") == "$-1"
    assert Redis(server)("AUTH", "default", password).startswith(WRONG)

    brief = server.token("brief", "write", "--expires", "2s")
    password = redis_password(server, **brief)
    wait_until(lambda: Redis(server)("AUTH", "default", password).startswith(WRONG), "it expires")


def test_a_graph_keeps_all_but_its_secrets(server):
    redis, draw = Redis(server, server.connection["token"]), random.Random(1)
    urls = ["redis://a:{}@h", "redis://h/0?password={}", 'rediss://:{}%2F"x@h', "redis://{}@h"]
    for number in range(100):
        secret = draw.randbytes(draw.randint(10, 20)).hex()
        url = urls[number % len(urls)].format(secret)
        variables = {"TORCH_LOGS": "é", "TORCHINDUCTOR_REDIS_URL": url, "PYTORCH_CI_TOKEN": secret}
        masked = variables | {
            "TORCHINDUCTOR_REDIS_URL": "*" * len(url),
            "PYTORCH_CI_TOKEN": "*" * len(secret),
        }
        padding = draw.randbytes(draw.choice([0, 1, 2, 5000, 70_000]))
        assert redis("SET", "pt2:fx-graph-v1::f:c1", graph_of(variables, padding)) == "+OK"
        assert redis("GET", "pt2:fx-graph-v1::f:c1") == graph_of(masked, padding)


@pytest.mark.parametrize("value", [b"", b'"data": "', b'{"data": "!"}', b'{"data": "b3M"}'])
def test_a_value_that_is_no_graph_comes_back_as_it_was(server, value):
    redis = Redis(server, server.connection["token"])
    assert [redis("SET", "pt2:k", value), redis("GET", "pt2:k")] == ["+OK", value]


def test_a_store_with_unmasked_graphs_gives_no_credential_away(server, tmp_path):
    """The first release wrote it. Its graphs have the URLs in credentials.json."""
    made = json.loads((FIXTURES / "credentials.json").read_text())
    (tmp_path / "token").write_text(made["server token"])
    (folder := tmp_path / "old").mkdir()
    restore = [BIN / "tunebankd", "--data", folder / "data", "restore", FIXTURES / "graphs.backup"]
    subprocess.run(restore, check=True, capture_output=True)
    with Server(folder, "--token-file", tmp_path / "token") as old:
        reader = old.token("reader", "read")["TUNEBANK_TOKEN"]
        fetched = all_that_a_reader_gets(old, reader, made["urls"], tmp_path / "pulled")
        assert fetched.count(b"TORCHINDUCTOR_REDIS_URL'] = '***") == len(made["urls"])
        for key, url in made["urls"].items():
            credential = password_in(url)
            assert Redis(old, credential)("SET", "k", "v") == "+OK"
            assert credential.encode() not in fetched and url.encode() not in fetched
            assert unpickled(Redis(old, reader)("GET", key))["kernels"] == b"kernels"


def test_the_search_finds_a_credential_in_a_graph():
    for padding in (b"", b"1", b"12"):
        assert b"hunter2" in with_base64_decoded(graph_of({"TORCH": "hunter2"}, padding))


def test_run_masks_its_own_secrets_wherever_they_appear(server, tmp_path):
    (key_file := tmp_path / "service-account").touch()
    variables = {
        "DEPLOY_TOKEN": "plainwords",
        "db_password": "p@ss word",
        "SIGNING_KEY": "first line\nsecond line",
        "GOOGLE_APPLICATION_CREDENTIALS": str(key_file),
        "TOKENIZERS_PARALLELISM": "false!",
        "MAX_TOKEN": "1000000",
        "QUOTED_SECRET": 'a\\b"cde',
    }
    script = """
        printf 'using plain'; sleep 0.4; echo 'words, p%40ss%20word'
        echo "$db_password $SIGNING_KEY $MAX_TOKEN" \
            "$TOKENIZERS_PARALLELISM $GOOGLE_APPLICATION_CREDENTIALS"
        printf '[%s] %s\\n' "$DEPLOY_TOKEN" 'a\\\\b\\"cde' \
            >$TORCH_TRACE/dedicated_log_torch_trace_1.log
        printf plainwords
    """
    done = server.run("run", "--torch-trace", *GEMM, "--", "sh", "-c", script, env=variables)
    assert "using plainwords" in done.stdout
    assert [
        server.run("trace", "cat", each["id"]).stdout for each in server.json("trace", "ls")
    ] == [
        "[**********] *********\n",
        "using **********, *************\n********* **********\n"
        f"*********** 1000000 false! {key_file}\n"
        "**********",
    ]
    server.run("run", "--keep-secrets", "--", "printenv", "DEPLOY_TOKEN", env=variables)
    server.run("trace", "grep", "plainwords")
