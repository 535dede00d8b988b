"""Failures that users of other autotune caches have reported, and what Tunebank does instead.

Those that need a killed process or a framework are beside their kind:
- every rank repeats one tuning: test_python_client.py, of 64 clients and of a killed holder;
- an upload or a server dies halfway: test_server.py;
- a corrupt local copy, or a sick server, fails a compile: test_python_client.py;
- one sick machine poisons the cache: test_acts.py;
- a job cannot demand hits: test_python_client.py, on recording and replaying;
- small files exhaust a quota: test_budgets.py;
- a second machine tunes again: frameworks/.
"""

import json
from concurrent.futures import ThreadPoolExecutor

from harness import EXAMPLES, files_in, gemm
from test_python_client import client_of
from tunebank import Measurement, Selector

TABLE = "a8w8_blockscale_tuned_gemm.csv"


def test_another_gpus_cache_does_not_load(server):
    server.run("put", *gemm(1), "--config", "a")
    assert "stored sm90, asked sm100" in server.run("get", *gemm(1, "sm100"), status=1).stderr
    assert "arch" in server.push_rows("b", [{"arch": "", "config": "a"}], status=2)["error"]


def test_cards_of_one_arch_coexist_and_a_third_needs_a_fallback(server):
    server.push_rows("b", [{"arch": "gfx942", "units": n, "config": f"for {n}"} for n in (80, 304)])
    get = ("get", *gemm(1, "gfx942"), "--units")
    assert [server.json(*get, n)["config"] for n in (80, 304)] == ["for 80", "for 304"]
    server.run(*get, 228, status=1)
    assert server.json(*get, 228, "--fallback")["match"] == "fallback"


def test_two_names_of_one_chip_are_not_merged_but_may_fall_back(server):
    server.push_rows(
        "b", [{"device": f"NVIDIA {name}", "config": name} for name in ("H200", "H20")]
    )
    nvl = ("get", *gemm(1), "--device", "NVIDIA_H200_NVL")
    server.run(*nvl, status=1)
    assert server.json(*nvl, "--fallback")["config"] == "H200"
    assert server.json("get", *gemm(1), "--device", "NVIDIA_H20", "--fallback")["config"] == "H20"


def test_an_arch_guessed_from_units_is_announced_and_never_gfx1250(server, tmp_path):
    (tmp_path / TABLE).write_text("cu_num,M,N,K,kernelId,us\n256,1,2,3,0,5\n")
    push = ("push", tmp_path / TABLE, "--bundle", "b")
    assert "gfx1250" in server.run(*push, "--arch", "gfx1250", status=2).stderr
    assert "gfx950" in server.run(*push).stderr
    (tmp_path / TABLE).write_text("cu_num,M,N,K,kernelId,us\n96,1,2,3,0,5\n")
    assert "no arch" in server.run(*push, status=2).stderr


def test_every_field_of_a_signature_counts_and_their_order_does_not(server):
    server.push_rows("b", [{"M": f"1,layout={each}", "config": each} for each in ("nt", "tn")])
    assert server.json("get", *gemm(1)[:3], "layout=tn,M=1", "--arch", "sm90")["config"] == "tn"
    server.run("get", *gemm(1), status=1)


def test_a_new_triton_misses_unless_the_old_will_do(server):
    server.run("put", *gemm(1), "--toolchain", "triton=3.5", "--config", "a")
    get = ("get", *gemm(1), "--toolchain", "triton=3.6")
    server.run(*get, status=1)
    assert "stored 3.5, asked 3.6" in server.run(*get, "--fallback").stderr


def test_an_export_never_mixes_two_sets_of_validators(server, tmp_path):
    first = (EXAMPLES / "bundle" / "tunableop_results0.csv").read_text()
    texts = [first, first.replace("2.9.1", "2.10.0")]
    for number, text in enumerate(texts):
        (tmp_path / "tunableop_results0.csv").write_text(text)
        server.run("push", tmp_path / "tunableop_results0.csv", "--bundle", f"b{number}")
    server.run("pull", "--format", "tunableop", "--out", tmp_path / "out")

    def validators(text):
        return sorted(line for line in text.splitlines() if line.startswith("Validator"))

    written = [text.decode() for text in files_in(tmp_path / "out").values()]
    assert sorted(map(validators, written)) == sorted(map(validators, texts))


def test_ranks_that_race_agree_and_sixty_writers_lose_nothing(server):
    def rank(number):
        client, own = client_of(server), Measurement(b"%d" % number, 100 - number)
        client.put(Selector("own", {"rank": number}, "sm90"), own)
        return client.put(Selector("shared", {"M": 1}, "sm90"), own).config

    with ThreadPoolExecutor(60) as ranks:
        assert len(set(ranks.map(rank, range(60)))) == 1
    assert len(server.winners("--kernel", "own")) == 60


def test_a_pinned_version_gives_the_same_hits_and_misses_while_ci_uploads(server):
    server.push_rows("b", [{"M": 1, "config": "a", "time_us": 9}])
    server.push_rows("b", [{"M": m, "config": "b", "time_us": 1} for m in (1, 2)])
    shapes = [Selector("gemm", {"M": m}, "sm90") for m in (1, 2)]
    answers = client_of(server, bundle="b@1").lookup_many(shapes)
    assert [each.config for each in answers] == [b"a", b""]


def test_two_tunings_are_both_kept_compared_and_rolled_back(server):
    for config, time_us in (("a", 100), ("b", 91)):
        server.push_rows("b", [{"config": config, "time_us": time_us}, {"M": 2, "config": "c"}])
    assert [row["new"]["signature"] for row in server.json("diff", "b")["rows"]] == ["M=1"]
    server.run("rollback", "b")
    assert server.winners() == ["a", "c"]


def test_disjoint_uploads_merge(server):
    for rank in (1, 2):
        assert server.push_rows(f"rank{rank}", [{"M": rank, "config": str(rank)}])["added"] == 1
    assert server.winners() == ["1", "2"]


def test_a_truncated_best_config_is_refused_by_name(server, tmp_path):
    (tmp_path / "abc.best_config").write_text('{"XBLOCK": 8, "num_wa')
    push = ("push", tmp_path / "abc.best_config", "--bundle", "b", "--arch", "sm90")
    assert "abc.best_config:1: " in server.run(*push, status=2).stderr


def test_many_entries_take_few_files(server):
    server.push_rows("b", ({"M": m, "config": "a"} for m in range(100_000)))
    assert len(files_in(server.data)) < 40


def test_overlapping_bundles_export_one_row_a_key_in_any_order(server, tmp_path):
    header = "gfx,cu_num,M,N,K,kernelId,us\n"
    models = {"a": "gfx950,256,1,2,3,1,9\n", "b": "gfx950,256,1,2,3,2,5\ngfx950,256,4,2,3,2,5\n"}
    for order in ("ab", "ba"):
        namespace = {"TUNEBANK_NAMESPACE": order}
        for model in order:
            (tmp_path / TABLE).write_text(header + models[model])
            server.run("push", tmp_path / TABLE, "--bundle", model, env=namespace)
        server.run("pull", "--format", "aiter", "--out", tmp_path / order, env=namespace)
    assert files_in(tmp_path / "ab") == files_in(tmp_path / "ba")
    assert len((tmp_path / "ab" / TABLE).read_text().splitlines()) == 3


def test_every_row_is_accounted_for_and_a_dry_run_agrees(server):
    server.push_rows("a", [{"M": m, "config": "a", "time_us": 10} for m in range(4)])
    rows = [
        {"M": 0, "config": "a", "time_us": 10},
        {"M": 1, "config": "b", "time_us": 5},
        {"M": 2, "config": "b", "time_us": 50},
        {"M": 3, "config": "b", "outcome": "failed"},
        {"M": 4, "config": "b"},
    ]
    dry, real = server.push_rows("b", rows, "--dry-run"), server.push_rows("b", rows)
    assert dry | {"dry_run": False} == real
    counts = ("read", "unchanged", "replaced", "outranked", "rejected", "added")
    assert [real[each] for each in counts] == [5, 1, 1, 1, 1, 1]


def test_neither_a_wrong_answer_nor_a_missing_time_is_fastest(server):
    untimed = [{"config": f"untimed {time}", "time_us": time} for time in (0, -1)]
    wrong = {"config": "wrong", "time_us": 1, "outcome": "incorrect"}
    server.push_rows("b", [*untimed, {"config": "absent"}, wrong, {"config": "z", "time_us": 50}])
    server.run("put", *gemm(1), "--config", "infinite", "--time-us", "inf")
    assert server.winners() == ["z"]


def test_profiling_again_replaces_and_keeps_the_history(server):
    server.run("put", *gemm(1), "--config", "a", "--time-us", 1)
    server.run("put", *gemm(1), "--config", "b", "--time-us", 9, "--mode", "replace")
    [entry] = server.json("show", *gemm(1))
    assert [each["config"] for each in (entry["winner"], *entry["history"])] == ["b", "b", "a"]


def test_a_decode_config_is_not_served_to_prefill_and_the_miss_is_a_task(server):
    server.push_rows("b", [{"M": m, "config": f"decode{m}"} for m in (1, 8)])
    server.run("get", *gemm(2048), "--fallback", status=1)
    nearest = server.json("why", *gemm(2048), status=1)["closest"][0]
    assert (nearest["differences"], nearest["distance"]) == (["M: stored 8, asked 2048"], 8)
    assert json.loads(server.run("wanted", "--format", "jsonl").stdout)["signature"] == "M=2048"


def test_all_candidates_are_kept_listed_by_time_and_added_to(server):
    tried = [
        {"config": "failed", "outcome": "failed", "reason": "LDS"},
        {"config": "slow", "time_us": 30},
    ]
    server.push_rows("b", [{"config": "fast", "time_us": 10, "candidates": tried}])
    server.run("put", *gemm(1), "--config", "later", "--time-us", 20)
    listed = server.json("why", *gemm(1))["candidates"]
    assert [each["config"] for each in listed] == ["fast", "later", "slow", "failed"]
