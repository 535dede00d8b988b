import base64
import json
import os
import pty
import random
import subprocess
import time

import pytest
from harness import BIN, EXAMPLES, GEMM, files_in, on_a_terminal, read_terminal

AITER = ("--producer", "aiter", "--kernel", "a8w8_blockscale_tuned_gemm")
AITER += ("--signature", "M=128,N=4096,K=7777", "--arch", "gfx1250")


def test_the_demo_runs():
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    demo = subprocess.run([EXAMPLES / "demo.sh"], env=environment, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "winner gemm_64x128x128" in demo.stdout


def test_the_example_compiler_tunes_once_and_works_without_a_server(server):
    def compile_():
        command = [BIN / "example_compiler", "256"]
        return subprocess.run(command, env=server.env, capture_output=True, text=True, check=True)

    first = compile_().stdout.splitlines()
    assert len(first) == 6
    assert compile_().stdout.splitlines() == first[-1:]
    server.stop()
    alone = compile_()
    assert (len(alone.stdout.splitlines()), len(alone.stderr.splitlines())) == (6, 1)


def test_put_then_get_under_another_spelling(server):
    assert server.json("put", *GEMM, "--config", "a", "--time-us", 10)["verdict"] == "added"
    other = ("--kernel", "gemm", "--signature", "N=256, M=128", "--arch", "cuda:90")
    assert server.run("get", *other).stdout == "a\n"
    reply = server.json("put", *GEMM, "--config", "b", "--time-us", 1, "--mode", "keep")
    assert (reply["verdict"], reply["winner"]["config"]) == ("outranked", "a")
    server.run("put", *GEMM, "--config", "c", "--mode", "replace")
    [entry] = server.json("show", *GEMM)
    assert [each["config"] for each in entry["history"]] == ["c", "b", "a"]


def test_a_miss_says_what_differed(server):
    server.run("put", *GEMM, "--device", "NVIDIA H100 80GB HBM3", "--config", "h100")
    miss = server.run("get", *GEMM, "--device", "NVIDIA_H20", status=1)
    assert miss.stdout == ""
    assert "stored NVIDIA H100 80GB HBM3, asked NVIDIA H20" in miss.stderr
    assert "stored sm90, asked sm100" in server.run("get", *GEMM[:-1], "sm100", status=1).stderr
    assert server.json("get", *GEMM, "--device", "NVIDIA_H20", "--fallback")["match"] == "fallback"
    stats = server.json("stats")
    assert (stats["entries"], stats["hits"], stats["misses"]) == (1, 1, 2)


def test_results_stay_with_their_units_and_validators(server):
    server.push_examples()
    assert "gemm_64x128x128" in server.run("get", *AITER, "--units", 256).stdout
    assert "gemm_128x128x128" in server.run("get", *AITER, "--units", 96).stdout
    assert server.json("get", *AITER, status=1)["match"] == "ambiguous"
    server.run("get", *AITER, "--units", 128, status=1)

    rocblas = ["--producer", "tunableop", "--kernel", "GemmTunableOp_Half_TN", "--arch", "gfx942"]
    rocblas += ["--signature", "params=tn_4096_128_7777_ld_7777_7777_4096"]
    for validator in ("PT_VERSION=2.9.1", "HIP_VERSION=700", "HIPBLASLT_VERSION=100000-example"):
        server.run("get", *rocblas, "--fallback", status=1)
        rocblas += ["--toolchain", validator]
    server.run("get", *rocblas, "--toolchain", "ROCBLAS_VERSION=5.0.0", status=1)
    hit = server.run("get", *rocblas, "--toolchain", "ROCBLAS_VERSION=5.0.0.example")
    assert hit.stdout == "Gemm_Rocblas_1204\n"


def test_a_config_is_any_bytes(server, tmp_path):
    config = bytes(range(256)) + b"\n"
    (tmp_path / "config").write_bytes(config)
    server.run("put", *GEMM, "--config-file", tmp_path / "config")
    assert server.run("get", *GEMM, text=False).stdout == config
    assert base64.b64decode(server.json("get", *GEMM)["config_base64"]) == config


def test_namespaces_share_nothing(server):
    server.push_examples()
    [trace] = server.json("trace", "ls")
    other = {"TUNEBANK_NAMESPACE": "other"}
    for listing in (["ls"], ["ls", "--bundles"], ["trace", "ls"]):
        assert server.json(*listing, env=other) == []
    server.run("get", *AITER, "--units", 96, env=other, status=1)
    server.run("trace", "cat", trace["id"], env=other, status=1)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["put", *GEMM[:-1], "Blackwell", "--config", "a"], "sm100"),
        (["put", *GEMM[:-1], "9.0", "--config", "a"], "no vendor"),
        (["put", *GEMM], "--config"),
        (["put", *GEMM, "--config", ""], "empty"),
        (["put", *GEMM, "--config", "a", "--mode", "best"], "--mode"),
        (["put", *GEMM, "--config", "a", "--toolchain", "3.6"], "NAME=VALUE"),
        (["put", *GEMM, "--config", "a", "--units", "-1"], "--units"),
        (["put", *GEMM, "--config", "a", "--trace", "absent.log"], "absent.log"),
        (["push", EXAMPLES / "bundle", "--bundle", "b", "--trace", "absent.log"], "absent.log"),
        (["push", EXAMPLES / "bundle", "--bundle", "b", "--arch", "gfx11-generic"], "rocminfo"),
        (["push", EXAMPLES / "bundle", "--bundle", "b@2"], "not a name"),
        (["push", "absent.csv", "--bundle", "b"], "absent.csv"),
        (["pull", "b@1st", "--out", "x"], "NAME@1"),
        (["trace", "cat", "x", "--lines", "9:1"], "range"),
        (["put", *GEMM, "--config", "a", "--units", ""], "--units"),
        (["put", *GEMM, "--config", "a", "--units", "0120"], "--units"),
        (["put", *GEMM, "--config", "a", "--device", ""], "--device"),
        (["put", *GEMM[:-1], "unknown", "--config", "a"], "not a device"),
        (["pull", "b", "--out", ""], "--out"),
        (["ls", "\udcff"], "UTF-8"),
        (["gte"], "gte"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(server, arguments, cause):
    assert cause in server.run(*arguments, status=2).stderr
    assert not any(server.json("stats").values())


def test_a_wrong_token_or_no_server_exits_3(server):
    wrong = {"TUNEBANK_TOKEN": "tb_wrong"}
    for command in (
        ["put", *GEMM, "--config", "a"],
        ["push", EXAMPLES / "bundle", "--bundle", "b"],
    ):
        assert "token is wrong" in server.run(*command, env=wrong, status=3).stderr
    assert server.json("ls") == []
    # The same server, but the CLI cannot know that, so it withholds the local token.
    url = {"TUNEBANK_URL": "grpc://" + server.connection["grpc"].replace("127.0.0.1", "localhost")}
    assert "no token" in server.run("stats", env=url, status=3).stderr
    server.stop()
    assert "unavailable" in server.run("get", *GEMM, env=url, status=3).stderr
    assert "start tunebankd" in server.json("get", *GEMM, status=3)["error"]


def test_one_bad_file_stops_a_push_unless_it_is_skipped(server, tmp_path):
    folder = tmp_path / "results"
    folder.mkdir()
    table = (EXAMPLES / "bundle" / "a8w8_blockscale_tuned_gemm.csv").read_text()
    (folder / "a8w8_blockscale_tuned_gemm_a.csv").write_text(table[:-40])
    (folder / "a8w8_blockscale_tuned_gemm_b.csv").write_text(table.replace("7777", "64"))
    (folder / "c.jsonl").write_text('{"kernel": "k", "arch": "sm90", "config": "c"}\n')
    (folder / "README.md").write_text("Not results.")

    refusal = server.run("push", folder, "--bundle", "b", status=2).stderr
    assert "gemm_a.csv:5: the file is truncated" in refusal
    assert "c.jsonl:1: no signature" in refusal
    dry = server.json("push", folder, "--bundle", "b", "--skip-bad", "--dry-run")
    assert not any(server.json("stats").values())

    report = server.json("push", folder, "--bundle", "b", "--skip-bad")
    assert report == dry | {"dry_run": False}
    assert (report["read"], report["added"], len(report["skipped"])) == (4, 4, 2)
    assert report["ignored"] == [str(folder / "README.md")]
    assert len(server.json("ls", "--signature", "K=64")) == len(server.json("ls")) == 4


def test_versions_and_provenance(server, tmp_path):
    assert server.push_examples()["version"] == 1
    assert server.push_examples()["new_version"] is False
    table = EXAMPLES / "bundle" / "tunableop_results0.csv"
    server.run("push", table, "--bundle", "example", "--label", "commit=abc")
    assert [each["version"] for each in server.json("ls", "--bundles", "example")] == [2, 1]
    assert server.json("show", "example")["labels"] == {"commit": "abc"}
    assert [each["name"] for each in server.json("show", "example@1")["traces"]] == ["tuning.log"]
    server.run("get", *AITER, "--units", 96, "--bundle", "example@1")
    server.run("get", *AITER, "--units", 96, "--bundle", "example@2", status=1)
    server.run("pull", "example", "--out", tmp_path / "out")
    assert files_in(tmp_path / "out") == {table.name: table.read_bytes()}
    server.run("pull", "example@3", "--out", tmp_path / "none", status=1)
    server.run("pull", "example", "--format", "vllm", "--out", tmp_path / "none", status=2)
    assert not (tmp_path / "none").exists()


def test_a_bundle_file_needs_no_server(server, tmp_path):
    server.push_examples()
    file = tmp_path / "example.tunebundle"
    server.run("pull", "example", "--format", "tunebundle", "--out", file)
    server.stop()
    assert "gemm_128x128x128" in server.run("get", *AITER, "--units", 96, "--bundle", file).stdout


def test_a_50_mb_trace_comes_back_byte_for_byte(server, tmp_path):
    generator = random.Random(50)
    text = b"".join(b"%d: launch kernel_%d\r\n" % (i, i % 97) for i in range(1_000_000))
    trace = text + generator.randbytes(50_000_000 - len(text))
    (tmp_path / "big.log").write_bytes(trace)
    trace_id = server.run("trace", "add", tmp_path / "big.log", *GEMM).stdout.strip()
    server.stop()
    server.start()
    assert server.run("trace", "cat", trace_id, text=False).stdout == trace
    lines = server.run("trace", "cat", trace_id, "--lines", "900001:900002", text=False).stdout
    assert lines == b"900000: launch kernel_34\r\n900001: launch kernel_35\r\n"
    [entry] = server.json("show", *GEMM)
    assert entry["winner"] is None
    assert entry["traces"] == server.json("trace", "ls", *GEMM)
    assert entry["traces"][0]["size_bytes"] == len(trace)


def test_tables_fit_a_terminal_and_text_cannot_control_it(server):
    kernel = "k" * 600
    server.run("put", "--kernel", kernel, *GEMM[2:], "--config", "\x1b[2J\u009b2J")
    for command in (["get", "--kernel", kernel, *GEMM[2:]], ["ls"]):
        output = on_a_terminal(server, *command)
        assert "\\x1b[2J\\xc2\\x9b" in output
        assert max(map(len, output.splitlines())) <= 100
    assert kernel in server.run("ls").stdout


def test_a_long_upload_shows_progress_on_a_terminal(server):
    primary, secondary = pty.openpty()
    process = server.spawn("trace", "add", "-", *GEMM, stdin=subprocess.PIPE, stderr=secondary)
    os.close(secondary)
    # More than a pipe holds, so the upload has begun when this returns.
    process.stdin.write(b"x" * 1_000_000)
    time.sleep(0.5)
    process.communicate(b"x")
    assert process.returncode == 0
    assert "Uploading 9" in read_terminal(primary)


@pytest.mark.parametrize(
    "command",
    [
        "put",
        "get",
        "push",
        "pull",
        "ls",
        "show",
        "why",
        "suggest",
        "wanted",
        "diff",
        "pin",
        "revoke",
        "rollback",
        "undo",
        "rm",
        "log",
        "stats",
        "env",
        "ui",
        "trace add",
        "trace ls",
        "trace cat",
        "trace show",
        "trace grep",
        "trace diff",
        "run",
        "debug on",
        "debug off",
        "debug ls",
    ],
)
def test_help_has_examples(command):
    shown = subprocess.run([BIN / "tunebank", *command.split(), "--help"], capture_output=True)
    assert shown.returncode == 0
    assert f"tunebank {command}" in shown.stdout.decode().split("Examples:")[1]


def test_a_pipe_or_a_link_is_not_replaced_by_a_file(server, tmp_path):
    server.push_examples()
    os.mkfifo(pipe := tmp_path / "pipe")
    (link := tmp_path / "link").symlink_to(pipe)
    for out in (pipe, link):
        pull = ("pull", "example", "--format", "tunebundle", "--out", out)
        assert "not a regular file" in server.run(*pull, status=2).stderr
    assert (pipe.is_fifo(), link.is_symlink()) == (True, True)


def test_a_folder_is_not_taken_for_a_bundle_file_by_its_name(server, tmp_path):
    (tmp_path / "tunebundle").symlink_to(EXAMPLES / "bundle")
    assert server.json("push", tmp_path / "tunebundle", "--bundle", "b")["added"] == 14


def test_json_is_whole_when_a_stream_breaks_off(server, tmp_path):
    (log := tmp_path / "log").write_text("a line that matches\n" * 3_000_000)
    server.run("trace", "add", log)
    search = server.spawn("trace", "grep", "matches", "--json", bufsize=0)
    start = search.stdout.read(1)
    server.process.kill()
    *lines, last = json.loads(start + search.communicate()[0])
    assert (search.returncode, len(lines) > 0, list(last)) == (3, True, ["error"])
