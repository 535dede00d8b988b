"""Times each web page on the server, at 100,000 entries and at a million."""

import json
import random
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from browser import fetch
from harness import EXAMPLES, Server

ARCHS = ("sm90", "sm100", "gfx950", "gfx1250")
ROWS_PER_PUSH = 100_000
SHAPES_PER_KERNEL = 2500
ROUNDS = 15


def signature(shape):
    return f"K={64 << shape % 5},M={shape // 25 + 1},N={512 * (shape // 5 % 5 + 1)},dtype=bf16"


def fill(server, folder, entries):
    """Returns the pages to time. A kernel has 10,000 entries."""
    rng = random.Random(1)
    for first in range(0, entries, ROWS_PER_PUSH):
        rows = (
            {
                "kernel": f"kernel_{n // 4 // SHAPES_PER_KERNEL:03}",
                "signature": signature(n // 4 % SHAPES_PER_KERNEL),
                "arch": ARCHS[n % 4],
                "config": json.dumps({"BLOCK_M": 16 << rng.randrange(5), "num_warps": 4}),
                "time_us": rng.uniform(5, 500),
            }
            for n in range(first, first + ROWS_PER_PUSH)
        )
        server.push_rows(f"part{first // ROWS_PER_PUSH}", rows)
    for version in (1, 2):
        rows = ({"M": m, "config": "c", "time_us": 10 + version * m % 3} for m in range(1000))
        server.push_rows("nightly", rows)
    server.push_rows("last", [{"kernel": "zebra", "config": "c"}])
    log = folder / "job.log"
    log.write_text((EXAMPLES / "logs/gfx1250_job.log").read_text() * (entries // 20))
    large = server.json("trace", "add", log, "--arch", "gfx1250")
    small = [server.json("trace", "add", each)["id"] for each in (EXAMPLES / "logs").iterdir()]
    key = {"kernel": "kernel_007", "signature": signature(1234), "arch": "gfx1250"}
    for m in range(200):
        server.run("get", "--kernel=k", f"--signature=M={m}", "--arch=sm90", status=1)
    return {
        "overview": ("/", {}),
        "search, no words": ("/search", {}),
        "search, common words": ("/search", {"q": "bf16 gfx1250"}),
        "search, the last entry": ("/search", {"q": "zebra"}),
        "search, no match": ("/search", {"q": "absent"}),
        "search, by bundle": ("/search", {"bundle": "last"}),
        "kernel": ("/kernel", {"kernel": "kernel_007"}),
        "entry": ("/entry", key),
        "why": ("/why", key | {"arch": "gfx942"}),
        "traces": ("/traces", {}),
        "trace, last page": ("/trace", {"id": large["id"], "line": large["lines"] - 400}),
        "trace search": ("/traces", {"q": "Memory access fault"}),
        "trace diff": ("/trace/diff", {"old": small[0], "new": small[1]}),
        "bundles": ("/bundles", {}),
        "bundle": ("/bundle", {"name": "nightly"}),
        "bundle diff": ("/diff", {"old": "nightly@1", "new": "nightly@2"}),
        "wanted": ("/wanted", {}),
        "debug rules": ("/debug", {}),
        "log": ("/log", {}),
        "confirm": ("/confirm", {"do": "rollback", "bundle": "nightly@1"}),
    }


def milliseconds(server, path, parameters):
    """None while a search still takes several requests."""
    page = fetch(server, f"{path}?{urlencode(parameters)}", server.connection["token"])
    assert page.status == 200, (path, page.body)
    return None if b"data-follow" in page.body else float(page.headers["Server-Timing"][9:])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        stores = []
        try:
            for entries in (100_000, 1_000_000):
                folder = Path(scratch, str(entries))
                folder.mkdir()
                stores.append((server := Server(folder), pages := {}))
                pages |= fill(server, folder, entries)
                start = time.monotonic()
                while milliseconds(server, *pages["search, no match"]) is None:
                    time.sleep(0.1)
                print(f"{entries:,} entries indexed in {time.monotonic() - start:.1f} s")
            print(f"{'median, ms':24}{'100,000':>9}{'1,000,000':>11}{'ratio':>7}")
            for name in pages:
                rounds = [[milliseconds(s, *p[name]) for s, p in stores] for _ in range(ROUNDS)]
                small, large = map(statistics.median, zip(*rounds, strict=True))
                print(f"{name:24}{small:9.2f}{large:11.2f}{large / small:7.2f}")
        finally:
            for server, _ in stores:
                server.stop()


if __name__ == "__main__":
    main()
