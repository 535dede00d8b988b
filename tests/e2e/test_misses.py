"""Why a lookup missed, what is wanted, and what to try first."""

import json

import pytest
import suggest
from harness import files_in, gemm
from test_caches import CORPUS
from test_python_client import client_of
from tunebank import Admin, Filter, Selector

H200 = {"device": "NVIDIA H200", "toolchain": {"triton": "3.5"}}
AITER = ("--producer", "aiter", "--kernel", "a8w8_blockscale_tuned_gemm")


@pytest.mark.parametrize(
    "selector, reason, difference",
    [
        (gemm(128), "untuned", "M: stored 64, asked 128"),
        (gemm("64,K=1"), "untuned", "K: stored nothing, asked 1"),
        (gemm(64, "sm100"), "untuned", "arch: stored sm90, asked sm100"),
        ((*gemm(64), "--producer", "vllm"), "untuned", "producer: stored custom, asked vllm"),
        (("--kernel", "GEMM", *gemm(64)[2:]), "untuned", "kernel: stored gemm, asked GEMM"),
        ((*gemm(64), "--device", "NVIDIA H20"), "hardware", "stored NVIDIA H200, asked NVIDIA H20"),
        ((*gemm(64), "--toolchain", "triton=3.6"), "toolchain", "stored 3.5, asked 3.6"),
        (gemm(1000), "required", "rocblas"),
        (gemm(2000), "revoked", "revoked, by act 1"),
        (gemm(3000), "failed", "has failed"),
    ],
)
def test_why_names_what_differs_from_the_closest_entry(server, selector, reason, difference):
    rows = [
        {"M": 64, "config": "a", **H200},
        {"M": 8, "config": "b", **H200},
        {"M": 1000, "config": "c", "required": {"rocblas": "5"}},
        {"M": 2000, "config": "d"},
        {"M": 3000, "config": "e", "outcome": "failed"},
    ]
    server.push_rows("b", rows)
    server.run("revoke", *gemm(2000))
    why = server.json("why", *selector, status=1)
    assert why["reason"] == reason
    assert difference in "\n".join(why["closest"][0]["differences"])
    assert difference in server.run("why", *selector, status=1).stdout
    assert server.json("wanted") == []


def test_why_shows_both_sides_of_a_tie(server):
    server.push_rows("b", [{"config": "a", "units": 96}, {"config": "b", "units": 256}])
    why = server.json("why", *gemm(1), status=1)
    assert (why["reason"], {each["units"] for each in why["closest"]}) == ("ambiguous", {96, 256})


def test_why_says_how_the_winner_won_and_the_others_lost(server):
    for config, time_us, mode in (
        ("a", 100, "keep"),
        ("b", 80, "improve"),
        ("c", 78, "improve"),
        ("d", 9, "keep"),
    ):
        server.run("put", *gemm(1), "--config", config, "--time-us", time_us, "--mode", mode)
    won, kept, noise = server.json("why", *gemm(1))["reasons"]
    assert "20.0% less time than the winner before it, 'a'" in won
    assert ("keep mode" in kept, "noise" in noise) == (True, True)


def test_misses_are_ranked_outlast_a_restart_and_go_when_they_are_tuned(server):
    client = client_of(server)
    shapes = [Selector("gemm", {"M": m}, "sm_90", device="NVIDIA_H200") for m in (1, 2, 2, 2, 3, 3)]
    client.lookup_many(shapes)
    server.stop()
    server.start()
    server.run("get", *gemm(1, "gfx1250"), status=1)

    def wanted(*flags):
        return [(each["signature"], each["misses"]) for each in server.json("wanted", *flags)]

    assert wanted("--arch", "sm90") == [("M=2", 3), ("M=3", 2), ("M=1", 1)]
    server.run("put", *gemm(2), "--config", "a", "--device", "NVIDIA H200")
    server.run("put", *gemm(3), "--config", "a", "--device", "NVIDIA H20")
    assert wanted("--limit", 1) == [("M=3", 2)]
    assert server.json("wanted", "--forget", "--arch", "gfx1250")["forgotten"] == 1
    assert wanted() == [("M=3", 2), ("M=1", 1)]
    assert server.json("wanted", env={"TUNEBANK_NAMESPACE": "other"}) == []


def test_a_flood_of_misses_is_bounded_and_spares_the_most_wanted(server):
    client = client_of(server)
    client.lookup_many([Selector("popular", {"M": 1}, "sm90")] * 5)
    for batch in range(3):
        client.lookup_many(
            [Selector("k" * 4000, {"M": m, "N": batch}, "sm90") for m in range(3000)]
        )
        assert server.json("wanted", "--limit", 1)[0]["kernel"] == "popular"
    assert 1000 < len(Admin(server.settings()).wanted()) < 16 * 2**20 / 4000


@pytest.mark.parametrize(
    "format, name, text, rows",
    [
        ("aiter", "a8w8_blockscale_untuned_gemm.csv", "M,N,K\n1,2,3\n16,2,3\n", 2),
        ("tunableop", "tunableop_untuned0.csv", "GemmTunableOp_Half_TN,tn_1_2_3_ld_3_3_1\n", 1),
    ],
)
def test_a_tuners_list_goes_in_and_comes_out(server, tmp_path, format, name, text, rows):
    (tmp_path / name).write_text(text)
    assert "--arch" in server.run("wanted", "--add", tmp_path / name, status=2).stderr
    assert server.json("wanted", "--add", tmp_path / name, "--arch", "gfx1250")["added"] == rows
    server.run("wanted", "--format", format, "--out", tmp_path / "out")
    assert {name: sorted(text.split()) for name, text in files_in(tmp_path / "out").items()} == {
        name: sorted(text.encode().split())
    }

    other = {"TUNEBANK_NAMESPACE": "other"}
    server.run("wanted", "--format", "jsonl", "--out", tmp_path / "wanted.jsonl")
    server.run("wanted", "--add", tmp_path / "wanted.jsonl", env=other)
    assert server.json("wanted", env=other) == server.json("wanted")
    pushed = server.json("push", tmp_path / name, "--bundle", "todo", "--arch", "gfx950")
    assert (pushed["read"], pushed["wanted"]) == (0, rows)


def test_coverage_lists_what_one_arch_has_and_another_lacks(server):
    key = {"producer": "aiter", "kernel": AITER[3], "config": "{}"}
    rows = [
        ("gfx950", 1, 256),
        ("gfx950", 2, 256),
        ("gfx950", 3, 256),
        ("gfx1250", 1, 256),
        ("gfx1250", 2, 96),
    ]
    server.push_rows("b", [key | {"arch": a, "M": f"{m},N=8,K=8", "units": u} for a, m, u in rows])
    lacking = ("wanted", "--arch", "gfx1250", "--like", "gfx950", "--format", "aiter")
    assert server.run(*lacking).stdout == "M,N,K\n3,8,8\n"
    assert server.run(*lacking, "--units", 256).stdout == "M,N,K\n2,8,8\n3,8,8\n"

    admin = Admin(server.settings())
    [hole] = admin.wanted(Filter(arch="gfx1250"), like=Filter(arch="gfx950"))
    assert (hole.key.signature, hole.key.arch) == ("K=8,M=3,N=8", "gfx1250")
    assert admin.want([Selector("k", {"M": 1}, "sm90")] * 2) == 1
    assert admin.forget_wanted(Filter("k")) == 1


def test_suggestions_come_from_the_nearest_and_are_never_hits(server):
    server.push_rows("b", [{"M": m, "config": f"tile{m}"} for m in (4, 64, 128, 4096)])
    found = server.json("suggest", *gemm(100, "gfx1250"), "--limit", 3)
    assert [each["config"] for each in found] == ["tile128", "tile64", "tile4"]
    assert (found[0]["from"]["signature"], found[0]["from"]["arch"]) == ("M=128", "sm90")
    server.run("get", *gemm(100, "gfx1250"), "--fallback", status=1)
    server.run("suggest", "--kernel", "other", *gemm(1)[2:], status=1)
    [first] = client_of(server).suggest(Selector("gemm", {"M": 5}, "sm90"), limit=1)
    assert first.config == b"tile4"


@pytest.mark.parametrize("corpus", [None, *CORPUS])
def test_the_winner_of_a_held_out_shape_is_usually_suggested(server, corpus):
    if corpus:
        server.run("push", corpus / "vllm", "--bundle", "b", "--skip-bad")
    else:
        # The tile follows M, and there are more tiles than suggestions.
        moe = {"producer": "vllm", "kernel": "fused_moe", "device": "NVIDIA H200"}
        shapes = [(2**m, 1000 * n) for m in range(20) for n in range(1, 9)]
        server.push_rows(
            "b", [moe | {"M": f"{m},E=8,N={n}", "config": {"BLOCK_SIZE_M": m}} for m, n in shapes]
        )
    entries, fields = (
        server.json("ls", "--kernel", "fused_moe"),
        suggest.SUBJECTS["vllm", "fused_moe"],
    )
    found, rows = suggest.score(
        server, entries, suggest.weight_shape, suggest.is_unseen, fields, 60
    )
    assert found >= 0.8 * rows > 0


def test_library_indices_and_known_failures_are_not_suggested(server):
    rocblas = {"arch": "gfx942", "required": {"rocblas": "5"}}
    server.push_rows(
        "b",
        [
            {"M": 1, "config": "Gemm_Rocblas_7", **rocblas},
            {"M": 2, "config": json.dumps({"solidx": "412"}), "arch": "gfx950"},
            {"M": 3, "config": "huge tile"},
            {"M": 4, "config": "small tile"},
            {"M": 5, "config": "huge tile", "outcome": "failed", "arch": "gfx942"},
        ],
    )

    def offered(*selector):
        return {each["config"] for each in server.json("suggest", *selector)}

    assert offered(*gemm(9, "gfx942"), "--toolchain", "rocblas=5") == {
        "Gemm_Rocblas_7",
        "small tile",
    }
    assert offered(*gemm(9, "gfx942"), "--toolchain", "rocblas=6") == {"small tile"}
    assert offered(*gemm(9, "gfx950")) == {'{"solidx": "412"}', "huge tile", "small tile"}
    server.run("revoke", *gemm(4))
    assert offered(*gemm(9)) == {"huge tile"}


def test_python_takes_a_fallback_only_when_it_asks(server):
    server.push_rows("b", [{"config": "a", **H200}])
    client, sibling = client_of(server), Selector("gemm", {"M": 1}, "sm90", device="NVIDIA H20")
    assert not client.lookup(sibling).hit
    answer = client.lookup(sibling, fallback=True)
    assert (answer.match, answer.config, len(answer.differences) > 0) == ("fallback", b"a", True)
