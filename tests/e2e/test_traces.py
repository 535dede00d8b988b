"""Reading, searching and comparing traces, and what they tell about entries."""

import gzip
import hashlib
import json
import random
import re
import subprocess
from pathlib import Path

import pytest
from harness import EXAMPLES, GEMM, on_a_terminal

AMD_LOG = EXAMPLES / "logs" / "gfx1250_job.log"
NVIDIA_LOG = EXAMPLES / "logs" / "sm90_job.log"


def add(server, tmp_path, text, *flags):
    (tmp_path / "added.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    return server.json("trace", "add", tmp_path / "added.log", *flags)["id"]


def numbers(lines):
    return [line["line"] for line in lines]


def push_rows(server, tmp_path, rows, *flags):
    lines = [json.dumps({"config": "c"} | row) for row in rows]
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    return server.json("push", tmp_path / "rows.jsonl", "--bundle", "job", *flags)


def test_findings_name_their_lines(server):
    trace = server.json("trace", "add", AMD_LOG, "--arch", "gfx1250")["id"]
    fault = server.json("trace", "show", trace)["findings"][0]
    lines = AMD_LOG.read_text().splitlines()
    assert fault["kind"] == "fault"
    assert fault["summary"] in lines[fault["line"] - 1]
    assert lines[fault["launch_line"] - 1].endswith(fault["kernel"])
    assert "37 VGPRs spilled" in server.run("trace", "show", trace).stdout
    assert server.run("trace", "cat", trace).stdout == AMD_LOG.read_text()

    server.run("trace", "add", NVIDIA_LOG, *GEMM)
    assert [each["id"] for each in server.json("trace", "ls", "--finding", "crash")] == [trace]
    assert [each["id"] for each in server.json("trace", "ls", "--arch", "gfx1250")] == [trace]
    assert len(server.json("trace", "ls", "--finding", "spill", "--since", "1d")) == 2


def test_cat_takes_ranges_and_filters(server):
    trace = server.json("trace", "add", NVIDIA_LOG)["id"]

    def cat(*flags):
        return server.json("trace", "cat", trace, *flags)

    lines = NVIDIA_LOG.read_text().splitlines(keepends=True)
    assert cat("--bytes", "4:10")["text"] == "example"
    assert cat("--tail", 3, "--follow")["text"].startswith(lines[-3])
    assert numbers(cat("--severity", "error")) == [7, 12, 13, 14, 36]
    assert numbers(cat("--severity", "warning", "--lines", "6:12")) == [7, 9, 12]
    assert numbers(cat("--where", "kernel=mm", "--where", "rank=1")) == [15, 16, 17, 18]
    assert numbers(cat("--where", "source=ptxas", "--tail", 2)) == [6, 7]
    assert numbers(cat("--val", "T1")) == [20, 21, 26, 27]
    assert numbers(cat("--val", "rS3")) == [27]
    [event] = cat("--events", "--lines", "6")
    assert (event["kernel"], event["fields"]["registers"]) == ("_Z8row_normILi8192EEvPf", 64)


def test_grep_finds_lines_across_traces(server, tmp_path):
    amd = server.json("trace", "add", AMD_LOG, "--arch", "gfx1250")["id"]
    nvidia = server.json("trace", "add", NVIDIA_LOG, *GEMM)["id"]

    def grep(*flags, status=0):
        return [(m["id"], m["line"]) for m in server.json("trace", "grep", *flags, status=status)]

    assert grep("out of resource") == [(nvidia, 13), (amd, 7)]
    assert grep("OUT OF RES", "-i", "--arch", "sm_90a") == [(nvidia, 13)]
    assert grep("-E", r"Required: 3\d+") == grep("Required", "--finding", "crash") == [(amd, 7)]
    assert grep("Required", "--kernel", "gemm") == grep("Required", "--id", nvidia)
    assert grep(r"Required: 3\d+", status=1) == []
    assert "RE2" in server.run("trace", "grep", "-E", "(", status=2).stderr
    assert server.run("trace", "grep", "Aborted").stdout.startswith(f"{amd}:19:2027-")

    coloured = add(server, tmp_path, "\x1b[31merror:\x1b[0m a bad thing\r\n" + "filler\n" * 9000)
    assert grep("error: a bad") == grep("-E", "^error.*thing$") == [(coloured, 1)]

    add(server, tmp_path, "x" * 10_000_000 + "needle" + "y" * 9000)
    [match] = server.json("trace", "grep", "needle")
    assert match["cut"] and "xneedley" in match["text"] and len(match["text"]) <= 4096


def test_diff_ignores_addresses_pids_and_timestamps(server, tmp_path):
    text = AMD_LOG.read_text()
    rerun = text
    for old, new in [("T09:14", "T17:41"), ("4411", "90"), ("0x7a", "0x7f"), ("51200", "77311")]:
        rerun = rerun.replace(old, new)
    first, second = add(server, tmp_path, text), add(server, tmp_path, rerun)
    assert server.json("trace", "diff", first, second)["changes"] == []
    third = add(server, tmp_path, rerun.replace("Spill: 37", "Spill: 0"))
    [head, removed, added] = server.run("trace", "diff", first, third, status=1).stdout.splitlines()
    assert head == "@@ -5,1 +5,1 @@"
    assert removed.startswith("-2027") and "Spill: 37" in removed
    assert added.startswith("+2027") and "Spill: 0" in added


def test_a_trace_cannot_drive_a_terminal(server, tmp_path):
    hostile = (
        b"\x1b]0;title\x07\x1b[2J\x1b[31mred\x1b[0m \xc2\x9b6n \x9b\x08\rSegmentation fault \x1bc\n"
    )
    trace, empty = add(server, tmp_path, hostile), add(server, tmp_path, "")
    for command in (
        ["cat", trace],
        ["cat", trace, "--events"],
        ["grep", "red"],
        ["show", trace],
        ["diff", trace, empty],
    ):
        shown = on_a_terminal(server, "trace", *command)
        assert "Segmentation fault" in shown
        assert re.fullmatch(r"[ -~\n]*", shown.replace("\r\n", "\n")), command
    assert server.run("trace", "cat", trace, text=False).stdout == hostile


def test_secrets_never_reach_the_disk(server, tmp_path):
    token = server.connection["token"]
    (tmp_path / "ci.log").write_text(server.run("env").stdout + "PASSWORD=hunter2\n")
    assert "masked 3 secrets" in server.run("trace", "add", tmp_path / "ci.log").stderr
    server.run("put", *GEMM, "--config", "c", "--trace", tmp_path / "ci.log")
    server.run("push", EXAMPLES / "bundle", "--bundle", "b", "--trace", tmp_path / "ci.log")
    server.run("run", "--", "cat", tmp_path / "ci.log")
    assert len(server.json("trace", "grep", "PASSWORD=*******")) == 4
    for secret in (token[3:], "hunter2"):
        server.run("trace", "grep", secret, status=1)

    server.run("trace", "add", tmp_path / "ci.log", "--keep-secrets")
    assert len(server.json("trace", "grep", "hunter2")) == 1


def test_a_compressed_log_is_unpacked_or_refused(server, tmp_path):
    packed = gzip.compress(b"PASSWORD=hunter2\n")
    (tmp_path / "job.log.gz").write_bytes(packed)
    trace = server.json("trace", "add", tmp_path / "job.log.gz")
    assert server.run("trace", "cat", trace["id"]).stdout == "PASSWORD=*******\n"
    for name, content in [
        ("a.log", packed),
        ("b.log", "x".encode("utf-16")),
        ("c.gz", packed[:-9]),
    ]:
        (tmp_path / name).write_bytes(content)
        server.run("trace", "add", tmp_path / name, status=2)
    assert len(server.json("trace", "ls")) == 1


def test_a_bundles_log_is_linked_to_the_entries_that_it_names(server, tmp_path):
    def row(kernel, signature, arch="gfx1250"):
        return {"kernel": kernel, "signature": signature, "arch": arch}

    rows = [
        row("grouped_gemm", "M=1"),
        row("paged_attention", "S=7777,D=128"),
        row("paged_attention", "S=64,D=128"),
        row("unnamed", "M=1"),
        row("row_norm", "N=8192", "sm90"),
        row("row_norm", "N=8192", "sm80"),
        row("mm", "in0=f16:64x7777,in1=f16:7777x96", "sm90"),
        row("mm", "in0=f16:8x8,in1=f16:8x8", "sm90"),
    ]
    push_rows(server, tmp_path, rows, "--trace", AMD_LOG, "--trace", NVIDIA_LOG)
    outsider = row("grouped_gemm", "M=2")
    server.run("put", *(f"--{k}={v}" for k, v in outsider.items()), "--config", "c")

    def lines(entry):
        [shown] = server.json("show", *(f"--{k}={v}" for k, v in entry.items()))
        return [line for trace in shown["traces"] for line in trace.get("kernel_lines", [])]

    assert [lines(each) for each in rows] == [
        [2, 16],
        [10],
        [15],
        [],
        [3, 4],
        [3, 4],
        [15],
        [],
    ]
    assert lines(outsider) == []

    def found(*flags):
        return [(e["kernel"], e["arch"], e["finding"]["line"]) for e in server.json("ls", *flags)]

    assert found("--finding", "spill") == [("grouped_gemm", "gfx1250", 5), ("row_norm", "sm90", 5)]
    assert found("--finding", "spill", "--arch", "gfx1250") == [("grouped_gemm", "gfx1250", 5)]
    assert found("--finding", "fault") == [("grouped_gemm", "gfx1250", 18)]


def test_a_torch_trace_names_what_stock_pytorch_stored(server):
    file_hash = hashlib.sha256(b"cabexample.py:").hexdigest()
    key, value = f"pt2:{'a' * 64}::{file_hash}:c1", '{"XBLOCK": 256, "time_taken_ms": 1500}'

    def redis(*command):
        url = server.json("env")["TORCHINDUCTOR_REDIS_URL"]
        done = subprocess.run(["redis-cli", "-u", url, *command], capture_output=True, text=True)
        return done.stdout.strip()

    redis("SET", key, value)
    for _ in range(2):
        server.run("trace", "add", NVIDIA_LOG)
        [entry] = server.json("ls")
        assert (entry["kernel"], entry["arch"], entry["units"]) == (
            "triton_poi_fused_exp",
            "sm90",
            132,
        )
        assert entry["signature"].endswith(",x=8192")
    assert redis("GET", key) == value
    selector = [f"--{name}={entry[name]}" for name in ("producer", "kernel", "signature", "arch")]
    assert [each["kernel_lines"] for each in server.json("show", *selector)[0]["traces"]] == [
        [34]
    ] * 2
    [kernel] = server.json("stats")["by_kernel"]
    assert (kernel["name"], kernel["saved_seconds"]) == ("inductor triton_poi_fused_exp", 1.5)


def test_stats_tell_why_lookups_missed_and_what_hits_saved(server):
    stored = ("--device", "NVIDIA H200", "--toolchain", "triton=3.6")
    server.run("put", *GEMM, *stored, "--config", "c", "--tuning-seconds", 90)
    job = {"TUNEBANK_JOB": "nightly"}
    server.run("get", *GEMM, *stored, env=job)
    server.run("get", *GEMM[:-1], "sm_90a", *stored, env=job)
    server.run("get", *GEMM, "--device", "NVIDIA H20", status=1, env=job)
    other = {"TUNEBANK_JOB": "prüfung"}
    server.run("get", *GEMM, "--toolchain", "triton=3.7", status=1, env=other)
    server.run("get", *GEMM[:-1], "gfx1250", status=1, env=other)

    stats = server.json("stats")

    def rows(name):
        return [(r["name"], r["hits"], r["reasons"], r["saved_seconds"]) for r in stats[name]]

    assert (stats["hits"], stats["misses"], stats["saved_seconds"]) == (2, 3, 180)
    assert rows("by_arch") == [
        ("sm90", 2, {"hardware": 1, "toolchain": 1}, 180),
        ("gfx1250", 0, {"untuned": 1}, 0),
    ]
    assert rows("by_job") == [
        ("nightly", 2, {"hardware": 1}, 180),
        ("prüfung", 0, {"untuned": 1, "toolchain": 1}, 0),
    ]
    assert rows("by_kernel") == [("custom gemm", 2, stats["miss_reasons"], 180)]
    assert "3.0 min" in server.run("stats").stdout


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


@pytest.mark.memory
def test_a_gigabyte_uploads_in_little_memory(server):
    generator = random.Random(1)
    blocks = [
        b"".join(
            b":3:a.cpp :1 : %d us:  hipFree ( 0x%x )\n"
            % (generator.getrandbits(33), generator.getrandbits(44))
            for _ in range(20_000)
        )
        for _ in range(4)
    ]
    before = peak_megabytes(server.process.pid)
    client = server.spawn("trace", "add", "-", "--json", stdin=subprocess.PIPE)
    sent = 0
    while sent < 10**9:
        sent += client.stdin.write(generator.choice(blocks))
    assert peak_megabytes(client.pid) < 100
    trace = json.loads(client.communicate(b"the last line")[0])
    assert peak_megabytes(server.process.pid) - before < 100
    assert trace["size_bytes"] == sent + 13
    assert server.run("trace", "cat", trace["id"], "--tail", 1).stdout == "the last line"
