import os

import pytest
from machines import Job, install_wheel


def python_in(variable, packages):
    if python := os.environ.get(variable):
        return python
    advice = f"set {variable} to a Python with {packages}, or install micromamba and run ./dev test"
    if os.environ.get("CI"):
        pytest.fail(advice)
    pytest.skip(advice)


@pytest.fixture(scope="session")
def python():
    return python_in("TUNEBANK_TEST_PYTHON", "PyTorch, Triton, redis, grpcio and protobuf")


@pytest.fixture(scope="session")
def oldest_python():
    return python_in("TUNEBANK_TEST_OLDEST_PYTHON", "the same, with PyTorch 2.8 and Triton 3.4")


@pytest.fixture(scope="session")
def next_python():
    return python_in("TUNEBANK_TEST_NEXT_PYTHON", "the same, with PyTorch 2.14")


@pytest.fixture(scope="session")
def site(python, tmp_path_factory):
    return install_wheel(python, tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def stock(python, server):
    """Runs a job of unmodified PyTorch, with what `tunebank env` prints but the graph caches."""

    def run(*command, python=python, **variables):
        door = {k: v for k, v in server.json("env").items() if "REDIS" in k or "AUTOTUNE" in k}
        return Job(python, *command, variables=door | variables).report()

    return run


@pytest.fixture
def start_plugged(python, site, server):
    """Starts a job that has the package installed, and only the server's URL and token set."""
    address = {
        "TUNEBANK_URL": "grpc://" + server.connection["grpc"],
        "TUNEBANK_TOKEN": server.connection["token"],
    }

    def start(*command, python=python, site=site, **variables):
        return Job(python, *command, site=site, variables=address | variables)

    return start


@pytest.fixture
def plugged(start_plugged):
    """Runs such a job, which must not warn."""

    def run(*command, **variables):
        report = start_plugged(*command, **variables, TUNEBANK_TIMEOUT="30").report()
        assert report["warnings"] == []
        return report

    return run
