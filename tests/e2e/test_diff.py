"""Comparing bundle versions, archs and devices."""

from harness import gemm

OLD = [{"M": m, "config": "a", "time_us": 100} for m in range(1, 7)]
NEW = [
    {"M": 1, "config": "a", "time_us": 103},
    {"M": 2, "config": "b", "time_us": 101},
    {"M": 3, "config": "b", "time_us": 50},
    {"M": 4, "config": "a", "time_us": 120},
    {"M": 5, "config": "untimed"},
    {"M": 7, "config": "a"},
]


def changes(report):
    return [(row["change"], (row["new"] or row["old"])["signature"]) for row in report["rows"]]


def test_two_versions_and_the_gate(server):
    server.push_rows("nightly", OLD)
    server.run("diff", "nightly", "--fail-on-regression", 0)
    server.push_rows("nightly", NEW)
    report = server.json("diff", "nightly@1", "nightly@2")
    assert report == server.json("diff", "nightly")
    assert changes(report) == [
        ("slower", "M=4"),
        ("faster", "M=3"),
        ("config", "M=2"),
        ("config", "M=5"),
        ("removed", "M=6"),
        ("added", "M=7"),
    ]
    assert report["same"] == 1
    for percent, regressions in ((25, 0), (10, 1), (2, 2), (0, 3)):
        gate = ("diff", "nightly", "--allow-removals", "--fail-on-regression", percent)
        assert server.json(*gate, status=min(regressions, 1))["regressions"] == regressions
    assert changes(server.json("diff", "nightly", "--signature", "M=3")) == [("faster", "M=3")]


def test_a_gate_cannot_pass_by_mistake(server):
    server.push_rows("nightly", OLD)
    server.run("diff", "nightyl", "--fail-on-regression", 5, status=1)
    server.run("diff", "nightly@1", "nightly@2", status=1)
    for percent in ("nan", "-1", ""):
        server.run("diff", "nightly", "--fail-on-regression", percent, status=2)


def test_archs_and_devices(server):
    server.push_rows("h100", [row | {"device": "NVIDIA H100"} for row in OLD])
    server.push_rows("h20", [row | {"device": "NVIDIA H20"} for row in NEW])
    devices = server.json("diff", "device=NVIDIA H100", "device=NVIDIA_H20")
    assert [devices[each] for each in ("slower", "faster", "config", "same")] == [1, 1, 2, 1]

    server.push_rows("amd", [row | {"arch": "gfx950"} for row in OLD[:2]])
    server.run("put", *gemm(2, "gfx1250"), "--config", "a", "--time-us", 10)
    assert changes(server.json("diff", "gfx950", "gfx1250")) == [
        ("faster", "M=2"),
        ("removed", "M=1"),
    ]


def test_in_markdown_what_users_wrote_stays_text(server):
    server.push_rows("b", OLD[:1])
    server.push_rows("b", [{"config": "` @all | <img src=x>\n# big", "time_us": 200}])
    text = server.run("diff", "b", "--markdown", "--fail-on-regression", 5, status=1).stdout
    assert "**1 regression.**" in text
    assert text.splitlines()[-1].endswith(r"| `a` | `' @all \| <img src=x>\n# big` |")


def test_the_gate_stops_a_failure_and_a_selector_that_fits_nothing(server):
    server.push_rows("b", [{"config": "c", "time_us": 1}])
    server.push_rows("b", [{"config": "c", "outcome": "incorrect"}])
    gate = ("diff", "b", "--fail-on-regression", 10)
    assert server.json(*gate, status=1)["failed"] == 1
    assert "nothing to check" in server.run(*gate, "--kernel", "gem", status=2).stderr
