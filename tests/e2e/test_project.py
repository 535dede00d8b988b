"""The manual, the packages, and the shape of the source tree."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from harness import BIN, GEMM, ROOT, Server
from reference import reference_page
from test_budgets import metrics_of

pytestmark = pytest.mark.rocksdb
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]

# What each folder may include, besides itself and util/. docs/architecture.md draws the same.
ARROWS = {
    "util": "",
    "proto": "",
    "logs": "proto",
    "storage/engine": "",
    "storage": "storage/engine proto",
    "server/core": "storage storage/engine logs proto",
    "server/net": "server",
    "server/grpc": "server server/core storage proto",
    "server/redis": "server server/net server/core proto",
    "server/web": "server server/net server/core proto",
    "server": "server/grpc server/redis server/web server/net server/core "
    "storage storage/engine proto",
    "client/cpp": "proto",
    "client/formats": "proto",
    "client/cli": "client/cpp client/formats proto",
}
HEAVY_HEADERS = {
    "rocksdb": "storage/engine",
    "libpq": "storage/engine",
    "boost/beast": "server/web",
}


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def test_includes_follow_the_arrows():
    for top in ("util", "proto", "logs", "storage", "server", "client"):
        for file in [*ROOT.glob(f"{top}/**/*.cc"), *ROOT.glob(f"{top}/**/*.h")]:
            folder = str(file.parent.relative_to(ROOT)).removesuffix("/dialects")
            text = file.read_text()
            used = set(
                re.findall(r'#include "((?!absl|tunebank)[\w/]+?)(?:/dialects)?/[\w.]+"', text)
            )
            assert used <= {folder, "util", *ARROWS[folder].split()}, file
            for library, home in HEAVY_HEADERS.items():
                assert f"<{library}" not in text or (folder, file.suffix) == (home, ".cc"), file


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    page
                )


def test_the_references_are_those_of_the_programs():
    assert (ROOT / "docs/reference.md").read_text() == reference_page(), "run ./dev format"
    flags = set(re.findall(r"--[\w-]+", run(BIN / "tunebankd", "--help").split("Examples")[0]))
    assert flags - {"--help", "--version"} <= set(
        re.findall(r"--[\w-]+", (ROOT / "docs/server.md").read_text())
    )


@pytest.mark.parametrize("page", ["README.md", "docs/quick-starts.md"])
def test_the_commands_of_the_manual_work(server, tmp_path, page):
    for name in ("examples", "client"):
        (tmp_path / name).symlink_to(ROOT / name)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    # Those that build, install or need a GPU have tests of their own.
    lines = [each for each in lines if not re.search(r"^\./dev|pip |python |vllm serve", each)]
    assert len(lines) > 5
    script = "set -e\n" + "\n".join(re.sub(r"^(tunebank why.*)", r"! \1", each) for each in lines)
    run("bash", "-c", script, cwd=tmp_path, env=server.env | {"PATH": f"{BIN}:/usr/bin:/bin"})


@pytest.mark.parametrize("recipe", ["github", "gitlab"])
def test_a_ci_recipe_publishes_only_what_is_not_slower(server, tmp_path, recipe):
    jobs = yaml.safe_load((ROOT / f"deploy/ci/{recipe}.yaml").read_text())
    steps = jobs["tune"]["script"] if recipe == "gitlab" else jobs["jobs"]["tune"]["steps"][1:]
    script = "\n".join(each if recipe == "gitlab" else each["run"] for each in steps)
    env = server.env | server.token("ci", "write", "--namespace", "main", "--namespace", "staging")
    env |= {"PATH": f"{BIN}:/usr/bin:/bin", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    env |= {"GITHUB_SHA": "abc", "CI_COMMIT_SHA": "abc"}
    main = {"TUNEBANK_NAMESPACE": "main"}
    for number, (time_us, status) in enumerate([(10, 0), (20, 1), (20, 1), (8, 0), (9, 0)]):
        (job := tmp_path / str(number)).mkdir()
        row = {"kernel": "k", "signature": "M=1", "arch": "sm90", "config": "c", "time_us": time_us}
        (job / "tune.sh").write_text(f"mkdir $1; echo '{json.dumps(row)}' >$1/rows.jsonl")
        (job / "tune.sh").chmod(0o755)
        env |= {"GITHUB_RUN_ID": str(number), "CI_JOB_ID": str(number)}
        assert subprocess.run(["bash", "-ec", script], cwd=job, env=env).returncode == status
        if time_us == 8:
            server.run("revoke", "--kernel", "k", env=main)
    assert server.json("show", "nightly", env=main)["version"] == 3


def test_alerts_and_the_dashboard_use_metrics_that_exist(server):
    server.run("ls", env={"TUNEBANK_TOKEN": "wrong"}, status=3)
    served = {name.split("{")[0] for name in metrics_of(server)}
    for file in (ROOT / "deploy/monitoring").iterdir():
        assert set() < set(re.findall(r"tunebank_(\w+)", file.read_text())) <= served, file


def test_bash_completes_commands_and_flags():
    def complete(*words):
        script = f'. {ROOT}/deploy/completions/tunebank.bash; COMP_WORDS=(tunebank "$@")'
        script += '; COMP_CWORD=$#; _tunebank; echo "${COMPREPLY[@]}"'
        return run("/bin/bash", "-c", script, "-", *words, env={"PATH": str(BIN)}).split()

    assert complete("pu") == ["put", "push", "pull"]
    assert complete("trace", "grep", "x", "--ig") == ["--ignore-case"]
    assert complete("push", "") == []


CONSUMER = """cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)
%s
add_executable(compiler compiler.cc)
target_link_libraries(compiler PRIVATE tunebank::client)
"""


def build_and_run_consumer(server, folder, find, *flags):
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(CONSUMER % find)
    shutil.copy(ROOT / "examples/compiler.cc", folder)
    run("cmake", "-GNinja", "-S", folder, "-B", folder / "build", *flags)
    run("cmake", "--build", folder / "build", "--parallel", os.cpu_count())
    assert "rocksdb" not in run("ldd", folder / "build/compiler")
    run(folder / "build/compiler", env=server.env)
    assert server.json("ls") != []


@pytest.mark.memory
def test_the_debian_package_serves_and_its_library_links(tmp_path, monkeypatch):
    run("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", tmp_path / "package")
    [package] = tmp_path.glob("package/*.deb")
    assert "librocksdb" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    monkeypatch.setattr("harness.BIN", tmp_path / "root/usr/bin")
    with Server(tmp_path) as server:
        prefix = f"-DCMAKE_PREFIX_PATH={tmp_path}/root/usr"
        build_and_run_consumer(
            server, tmp_path / "user", "find_package(tunebank 0.1 REQUIRED)", prefix
        )
        server.run("put", *GEMM, "--config", "c")
        assert server.run("get", *GEMM).stdout == "c\n"


@pytest.mark.memory
def test_fetch_content_builds_only_the_client(server, tmp_path, repository):
    find = f"include(FetchContent)\nFetchContent_Declare(tunebank GIT_REPOSITORY {repository} "
    find += "GIT_TAG main)\nFetchContent_MakeAvailable(tunebank)"
    build_and_run_consumer(server, tmp_path / "user", find, "-DCMAKE_UNITY_BUILD=ON")
    assert "rocksdb" not in (tmp_path / "user/build/CMakeCache.txt").read_text()


def test_the_wheel_and_the_git_url_install_and_share_a_result(server, tmp_path, repository):
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    source = f"git+{repository}#subdirectory=client/python"
    run(sys.executable, "-m", "pip", "wheel", *offline, "-w", tmp_path, source)
    script = "from tunebank import *; import sys; print(Client().get_or_tune(Selector("
    script += "'k', {'n': 1}, 'sm90'), lambda: Measurement(sys.argv[1].encode())))"
    for name, what in (("wheel", *tmp_path.glob("*.whl")), ("git", source)):
        run(
            sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / name
        )
        python = tmp_path / name / "bin/python"
        run(python, "-m", "pip", "install", *offline, what)
        env = {k: v for k, v in server.env.items() if k != "PYTHONPATH"}
        assert run(python, "-c", script, name, cwd=tmp_path, env=env) == "b'wheel'\n"
