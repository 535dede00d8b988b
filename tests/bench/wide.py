"""Times each command on awkward shapes of data, at two sizes, to find what outgrows its job."""

import tempfile
import time
from pathlib import Path

from harness import EXAMPLES, Server, gemm


def commands(server, folder, scale):
    """Stores one kernel with many signatures, one key with many environments and one bundle with
    many versions. Returns what to time, in order."""
    shapes = [{"M": m, "config": f"c{m % 50}", "time_us": 9} for m in range(1, 10_000 * scale + 1)]
    for name, rows in (("old", shapes), ("new", [each | {"time_us": 5} for each in shapes])):
        server.push_rows("wide", rows)
        (folder / f"{name}.jsonl").write_text(server.data.with_name("rows.jsonl").read_text())
    devices = [{"kernel": "k", "device": f"d{n}", "config": "c"} for n in range(100 * scale)]
    server.push_rows("devices", devices)
    for version in range(100 * scale):
        server.push_rows("long", [{"kernel": "v", "config": f"c{version}"}], "--mode", "replace")
    (folder / "log").write_text((EXAMPLES / "logs/gfx1250_job.log").read_text() * 2000 * scale)
    trace = server.json("trace", "add", folder / "log")["id"]
    one_key = ["--kernel", "k", "--signature", "M=1", "--arch", "sm90"]
    file = folder / "wide.tunebundle"
    return {
        "start-up": ["--version"],
        "get": ["get", *gemm(7)],
        "put": ["put", *gemm(7), "--config", "c"],
        "push": ["push", folder / "old.jsonl", "--bundle", "again"],
        "ls": ["ls", "--json"],
        "pull": ["pull", "wide", "--out", folder / "out"],
        "pull winners": ["pull", "--format", "jsonl", "--out", folder / "winners"],
        "pull a bundle file": ["pull", "wide", "--format", "tunebundle", "--out", file],
        "get from that file": ["get", *gemm(7), "--bundle", file],
        "why, a miss": ["why", *gemm(7, "gfx950")],
        "suggest": ["suggest", *gemm(7, "gfx950")],
        "wanted --like": ["wanted", "--arch", "gfx950", "--like", "sm90", "--json"],
        "diff": ["diff", "wide", "--json"],
        "revoke a version": ["revoke", "--bundle", "wide@2"],
        "undo": ["undo", 1],
        "revoke a config": ["revoke", "--config", "c7"],
        "devices: get": ["get", *one_key, "--device", "d7"],
        "devices: put": ["put", *one_key, "--device", "d7", "--config", "d"],
        "devices: why": ["why", *one_key, "--device", "other"],
        "devices: show": ["show", *one_key],
        "devices: revoke": ["revoke", "--bundle", "devices"],
        "versions: ls": ["ls", "--bundles", "long"],
        "versions: diff": ["diff", "long"],
        "versions: rollback": ["rollback", "long", "--to", 1],
        "versions: rm": ["rm", "--bundle", "long", "--all"],
        "trace cat": ["trace", "cat", trace],
        "trace cat, errors": ["trace", "cat", trace, "--severity", "error"],
        "trace diff": ["trace", "diff", trace, trace],
        "stats": ["stats"],
        "backup": ["backup", "--out", folder / "backup"],
        "check": ["check"],
    }


def measure(scale):
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch)) as server:
        times = {}
        for name, arguments in commands(server, Path(scratch), scale).items():
            started = time.perf_counter()
            process = server.spawn(*arguments)
            error = process.communicate()[1]
            times[name] = 1000 * (time.perf_counter() - started)
            assert process.returncode in (0, 1), (name, error)
        return times


if __name__ == "__main__":
    small, large = measure(1), measure(10)
    print(f"{'ms, one run':22}{'small':>8}{'10 times':>10}{'ratio':>7}")
    for name in small:
        print(f"{name:22}{small[name]:8.0f}{large[name]:10.0f}{large[name] / small[name]:7.1f}")
