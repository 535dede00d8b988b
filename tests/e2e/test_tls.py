"""TLS on each door."""

import http.client
import socket
import ssl
import subprocess

import pytest
from harness import GEMM, daemon_command
from test_python_client import run_script
from test_redis import encode


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """An authority, a `server` and a `client` that it vouches for, and a `rogue`."""
    folder = tmp_path_factory.mktemp("keys")
    new = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-days",
        "1",
    ]
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    named = ["-addext", "subjectAltName=DNS:localhost"]
    for name, flags in {"ca": [], "rogue": [], "server": signed + named, "client": signed}.items():
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new, *files, *flags], cwd=folder, check=True, capture_output=True)
    return folder


def serve_tls(server, keys, *flags):
    pair = ("--tls-cert", keys / "server.pem", "--tls-key", keys / "server.key")
    server.restart(*pair, "--public-host", "localhost", *flags)


def doors_that_open(server, keys, authority="ca", identity=None):
    env = {"TUNEBANK_TLS_CA": str(keys / f"{authority}.pem")}
    context = ssl.create_default_context(cafile=env["TUNEBANK_TLS_CA"])
    if identity:
        pair = [str(keys / f"{identity}.{ending}") for ending in ("pem", "key")]
        env |= dict(zip(("TUNEBANK_TLS_CERT", "TUNEBANK_TLS_KEY"), pair, strict=True))
        context.load_cert_chain(*pair)

    def redis():
        with socket.create_connection(server.connection["redis"].split(":")) as plain:
            secure = context.wrap_socket(plain, server_hostname="localhost")
            secure.sendall(encode("AUTH", server.connection["token"]))
            return secure.recv(100) == b"+OK\r\n"

    def web():
        connection = http.client.HTTPSConnection(server.connection["http"], context=context)
        connection.request("POST", "/signin", "token=" + server.connection["token"])
        return connection.getresponse().headers["Set-Cookie"].endswith("; Secure")

    def cli():
        return server.spawn("put", *GEMM, "--config", "c", env=env).wait() == 0

    def python():
        return run_script(server, "client.get_or_tune(shape(1), tuned('c'))", **env)[1] == ""

    def opens(door):
        try:
            return door()
        except OSError:
            return False

    return [door.__name__ for door in (cli, python, redis, web) if opens(door)]


def test_every_door_speaks_only_tls(server, keys):
    serve_tls(server, keys)
    assert doors_that_open(server, keys) == ["cli", "python", "redis", "web"]
    assert doors_that_open(server, keys, authority="rogue") == []
    plain = {"TUNEBANK_URL": "grpc://" + server.connection["grpc"], "TUNEBANK_TOKEN": "x"}
    assert "unavailable" in server.run("ls", env=plain, status=3).stderr
    trusting = {"TUNEBANK_TLS_CA": str(keys / "ca.pem")}
    assert server.json("ui", env=trusting)["url"].startswith("https://localhost:")
    assert server.json("env", env=trusting)["TORCHINDUCTOR_REDIS_URL"].startswith("rediss://")


def test_client_certificates(server, keys):
    serve_tls(server, keys, "--tls-client-ca", keys / "ca.pem")
    assert doors_that_open(server, keys, identity="client") == ["cli", "python", "redis", "web"]
    assert doors_that_open(server, keys) == doors_that_open(server, keys, identity="rogue") == []


def test_an_unsafe_or_broken_setup_does_not_start(tmp_path, keys):
    mismatched = ["--tls-cert", keys / "server.pem", "--tls-key", keys / "client.key"]
    for command, cause in (
        (daemon_command(tmp_path / "d", redis="0.0.0.0:0"), "--allow-plaintext"),
        ([*daemon_command(tmp_path / "d"), *mismatched], "TLS"),
    ):
        refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert (refused.returncode, cause in refused.stderr) == (1, True)
    assert not (tmp_path / "d").exists()
