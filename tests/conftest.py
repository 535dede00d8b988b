import importlib
import shutil
import subprocess
from types import SimpleNamespace

import grpc
import pytest
import tunebank
from harness import ROOT, Server
from postgres import Postgres


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="keep each store in PostgreSQL")
    parser.addoption("--gpu", action="store_true", help="run the differential jobs on a real GPU")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture
def server(tmp_path, request):
    storage = ""
    if request.config.getoption("postgresql"):
        postgres = request.getfixturevalue("postgres")
        storage = postgres.url(postgres.new_database())
    with Server(tmp_path, storage=storage) as running:
        yield running


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The URL of another repository, whose one commit is the working tree."""
    folder = tmp_path_factory.mktemp("repository")
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    git = ["git", f"--git-dir={folder}/.git", f"--work-tree={ROOT}"]
    git += ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    subprocess.run([*git, "add", "."], cwd=ROOT, check=True)
    subprocess.run([*git, "commit", "-qm", "All"], check=True)
    return f"file://{folder}"


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """Python stubs, generated from the .proto files as any user's would be."""
    out = tmp_path_factory.mktemp("stubs")
    subprocess.run(
        [
            "protoc",
            f"-I{ROOT / 'proto'}",
            f"--python_out={out}",
            f"--grpc_out={out}",
            f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}",
            *(ROOT / "proto").rglob("*.proto"),
        ],
        check=True,
    )
    tunebank.__path__.append(str(out / "tunebank"))
    modules = {"model": "model_pb2", "service": "service_pb2", "stubs": "service_pb2_grpc"}
    return SimpleNamespace(
        **{name: importlib.import_module(f"tunebank.v1.{file}") for name, file in modules.items()}
    )


@pytest.fixture
def connect(api):
    """Gives a server's `channel`, a `stub` on it, and the `auth` metadata."""
    channels = []

    def open_channel(server):
        channel = grpc.insecure_channel(server.connection["grpc"], [("grpc.enable_http_proxy", 0)])
        channels.append(channel)
        auth = [("authorization", f"Bearer {server.connection['token']}")]
        return SimpleNamespace(channel=channel, stub=api.stubs.TunebankStub(channel), auth=auth)

    yield open_channel
    for channel in channels:
        channel.close()
