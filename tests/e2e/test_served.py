"""A bundle serves its current version, and nothing else."""

import copy
import itertools
import json
import os
import random
import signal
import tarfile
from pathlib import Path

import pytest
from harness import Server, files_in, gemm
from oracle import Oracle
from reference_readers import read_rows
from test_python_client import client_of
from tunebank import Selector

KEYS = range(6)
MODES = ["improve", "improve", "keep", "replace"]


def write_rows(file, rows):
    """`rows` has a config and a time by M."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w") as lines:
        for m, (config, time) in sorted(rows.items()):
            key = {"kernel": "gemm", "signature": f"M={m}", "arch": "sm90"}
            print(json.dumps(key | {"config": config, "time_us": time}), file=lines)
    return file


def rows_of(sizes, config="a"):
    return [{"M": m, "config": config} for m in sizes]


def served(server):
    entries = [each for each in server.json("ls") if each["winner"]]
    return {int(each["signature"][2:]): each["winner"]["config"] for each in entries}


def expected(oracle):
    return {key: oracle.winner(key) for key in KEYS if oracle.winner(key)}


def random_command(choose, oracle, folder):
    """A command line, and the same as a call of an oracle."""

    def result():
        return choose.choice("abcde"), choose.choice([0, 90, 96, 100, 200])

    bundle, key, mode = choose.choice("xy"), choose.choice(KEYS), choose.choice(MODES)
    count = len(oracle.versions.get(bundle, []))
    number = choose.randint(max(1, count - 4), count + 1)
    config, time = result()
    half = choose.randrange(2)
    path = f"{half}.jsonl"
    before = oracle.current(bundle).files.get(path, {})
    rows = {
        m: before[m][1:3] if m in before and choose.random() < 0.6 else result()
        for m in choose.sample(KEYS[half::2], choose.randint(1, 3))
    }
    merge, priority = choose.random() < 0.5, choose.choice([None] * 5 + [-1, 0, 0, 1])
    push = ["push", write_rows(folder / path, rows), "--bundle", bundle, "--mode", mode]
    push += ["--merge"] * merge + [f"--priority={priority}"] * (priority is not None)
    put = ["put", *gemm(key), "--config", config, "--time-us", time, "--mode", mode]
    act = choose.choice([*oracle.standing, oracle.acts + 1])
    return choose.choice(
        [(push, ("push", bundle, path, rows, mode, merge, priority))] * 7
        + [(["undo", act], ("undo", act))] * 4
        + [
            (put, ("put", key, config, time, mode)),
            (["pin", *gemm(key), "--config", config], ("pin", key, config)),
            (["revoke", *gemm(key)], ("revoke_winner", key)),
            (["revoke", "--bundle", f"{bundle}@{number}"], ("revoke_version", bundle, number)),
            (["rollback", bundle, "--to", number], ("rollback", bundle, number)),
        ]
    )


def succeeded(process):
    _, error = process.communicate(timeout=60)
    assert process.returncode in (0, 1, 2), error
    return process.returncode == 0


def apply(oracle, call):
    return getattr(oracle, call[0])(*call[1:])


@pytest.mark.parametrize("seed", range(2))
def test_any_commands_leave_what_the_oracle_says(server, tmp_path, seed):
    choose, oracle = random.Random(seed), Oracle()
    for step in range(250):
        command, call = random_command(choose, oracle, tmp_path)
        assert succeeded(server.spawn(*command)) == apply(oracle, call), (step, call)
        if step % 100 == 99:
            server.stop(signal.SIGKILL)
            server.start()
        assert served(server) == expected(oracle), (step, call)
    server.run("check")


def test_commands_that_race_end_as_some_order_of_them_would(server, tmp_path):
    """With PostgreSQL, they go to two servers."""
    (tmp_path / "second").mkdir()
    with Server(tmp_path / "second", storage="".join(server.storage[1:])) as second:
        doors = [server, second if server.storage else server]
        choose, possible = random.Random(7), [Oracle()]
        for turn in range(50):
            racing = [random_command(choose, possible[0], tmp_path / str(i)) for i in range(3)]
            processes = [doors[i % 2].spawn(*each[0]) for i, each in enumerate(racing)]
            outcomes = [succeeded(each) for each in processes]
            now, fitting = served(server), {}
            for start, order in itertools.product(possible, itertools.permutations(range(3))):
                oracle = copy.deepcopy(start)
                fits = all(apply(oracle, racing[i][1]) == outcomes[i] for i in order)
                if fits and expected(oracle) == now:
                    fitting[repr(vars(oracle))] = oracle
            assert fitting, (turn, [call for _, call in racing], outcomes)
            possible = list(fitting.values())
            # Orders that nothing has told apart multiply, so a new namespace starts over.
            if len(possible) > 50:
                possible = [Oracle()]
                for each in doors:
                    each.env["TUNEBANK_NAMESPACE"] = f"turn{turn}"


def past_versions(folder):
    """Tables that were one file's versions, oldest first."""
    if corpus := os.environ.get("TUNEBANK_CORPUS"):
        with tarfile.open(Path(corpus, "history", "aiter_bpreshuffle.tar.xz")) as archive:
            archive.extractall(folder)
    else:
        for number in range(1, 6):
            lines = [f"256,{m},64,64,k{m * number % 3},{number}" for m in range(number, 12)]
            file = folder / str(number) / "a8w8_bpreshuffle_tuned_gemm.csv"
            file.parent.mkdir(parents=True)
            file.write_text("\n".join(["cu_num,M,N,K,kernelName,us", *lines, ""]))
    return sorted(folder.glob("*/*.csv"))


def test_each_version_of_a_table_is_served_after_its_push_and_after_a_rollback(server, tmp_path):
    def check(file):
        out = tmp_path / "out"
        server.run("pull", "--format", "aiter", "--out", out)
        rows, best = read_rows(file, "aiter"), {}
        for row in sorted(rows, key=lambda row: row.time_us or float("inf")):
            best.setdefault(row.place, row.time_us)
        pulled = [row for table in out.glob("*.csv") for row in read_rows(table, "aiter")]
        assert len(pulled) == len(best)
        assert set(pulled) <= {row for row in rows if row.time_us == best[row.place]}

    versions = {}
    for file in past_versions(tmp_path / "history"):
        pushed = server.json("push", file, "--bundle", "table", "--allow-removals")
        versions[pushed["version"]] = file
        check(file)
    for number in sorted(versions, reverse=True)[1:]:
        server.run("rollback", "table", "--to", number)
        check(versions[number])


def test_a_rollback_reaches_past_what_the_history_keeps(server):
    server.run("put", *gemm(1), "--config", "old", "--time-us", 1000)
    for number in range(1, 41):
        server.push_rows("nightly", [{"config": f"v{number}", "time_us": 900 * 0.9**number}])
    server.run("rollback", "nightly", "--to", 5)
    assert server.winners() == ["v5"]


def test_a_corrected_version_is_taken_whole_and_the_bad_one_is_refused(server, tmp_path):
    server.push_rows("nightly", rows_of(range(5), "old"))
    bad = rows_of([0, 1], "bad") + rows_of([2, 3, 4], "good")
    server.push_rows("nightly", bad)
    act = server.json("rollback", "nightly")["act"]
    assert f"tunebank undo {act}" in server.push_rows("nightly", bad, status=2)["error"]
    pushed = server.push_rows("nightly", rows_of(range(5), "good"))
    assert (pushed["changed"], pushed["brought_back"]) == (5, {"nightly@2": 3})
    assert server.winners() == ["good"] * 5
    server.run("pull", "nightly", "--out", tmp_path / "out")


def test_a_crashed_tuning_run_is_refused_and_fails_the_gate(server):
    server.push_rows("nightly", rows_of(range(579)))
    error = server.push_rows("nightly", rows_of(range(2)), status=2)["error"]
    assert all(each in error for each in ("577 of the 579", "--allow-removals", "--merge"))
    dry = server.push_rows("nightly", rows_of(range(2)), "--allow-removals", "--dry-run")
    pushed = server.push_rows("nightly", rows_of(range(2)), "--allow-removals")
    assert (pushed["removed"], pushed | {"dry_run": True}) == (577, dry)
    gate = ["diff", "nightly", "--fail-on-regression", 10]
    assert server.json(*gate, status=1)["regressions"] == 577
    server.run(*gate, "--allow-removals")
    server.push_rows("nightly", rows_of(range(2), "b"))
    server.run(*gate)
    server.run(*gate, "--fail-on-change", status=1)


def test_jobs_that_merge_at_once_lose_no_file(server, tmp_path):
    files = [write_rows(tmp_path / "all" / f"{m}.jsonl", {m: ("a", 1)}) for m in range(8)]
    jobs = [server.spawn("push", each, "--bundle", "matrix", "--merge") for each in files]
    assert all(map(succeeded, jobs))
    server.run("pull", "matrix", "--out", tmp_path / "out")
    assert files_in(tmp_path / "out") == files_in(tmp_path / "all")
    assert not server.json("push", tmp_path / "all", "--bundle", "matrix")["new_version"]
    server.run("check")


def test_a_push_names_the_source_that_outranks_it(server):
    server.push_rows("team", rows_of([1, 2], "ours"))
    pushed = server.push_rows("shipped", rows_of([1, 2, 3]), "--priority=-1")
    assert (pushed["outranked_by"], server.winners()) == ({"team": 2}, ["ours", "ours", "a"])


def test_a_tag_moves_and_a_tagged_version_is_promoted(server):
    staging = ("--namespace", "staging")
    for config in "abc":
        server.push_rows("nightly", rows_of([1], config), *staging, "--label", f"commit={config}")
    for number in (1, 2):
        server.run(*staging, "tag", f"nightly@{number}", "stable")
    for is_new in (True, False):
        promoted = server.json(*staging, "promote", "nightly@stable", "--to", "default")
        assert (promoted["new_version"], server.winners()) == (is_new, ["b"])
    server.run(*staging, "rm", "--bundle", "nightly@stable")
    assert server.winners(*staging) == ["c"]
    server.run(*staging, "tag", "nightly", "stable", "--remove")
    assert "has the tag" in server.run(*staging, "show", "nightly@stable", status=1).stderr


def test_a_pull_leaves_the_new_set_and_what_people_have_changed(server, tmp_path):
    def push(*names):
        files = [write_rows(tmp_path / f"{name}.jsonl", {1: (name, 1)}) for name in names]
        server.run("push", *files, "--bundle", "nightly")
        server.run("pull", "nightly", "--out", out)

    out = tmp_path / "out"
    push("kept", "gone", "edited")
    (out / "edited.jsonl").write_text("mine")
    (out / "own.jsonl").write_text("mine")
    push("kept")
    assert sorted(each.stem for each in out.glob("*.jsonl")) == ["edited", "kept", "own"]


def test_a_pod_pulls_the_rows_for_its_card(server, tmp_path):
    table = tmp_path / "a8w8_tuned_gemm.csv"
    table.write_text("cu_num,M,N,K,kernelName,us\n304,1,64,64,big,1\n80,1,64,64,small,2\n")
    server.run("push", table, "--bundle", "nightly")
    for bundle in ([], ["nightly"]):
        flags = ["--format", "aiter", "--device", "AMD Instinct MI300X", "--out", tmp_path / "out"]
        server.run("pull", *bundle, *flags)
        [row] = read_rows(tmp_path / "out" / table.name, "aiter")
        assert "big" in row.config


def test_library_indexes_of_two_bundles_are_not_compared_by_time(server, tmp_path):
    table = tmp_path / "bf16_tuned_gemm.csv"
    for index, time in ((7, 10), (8, 20)):
        table.write_text(f"cu_num,M,N,K,libtype,solidx,us\n304,1,64,64,hipblaslt,{index},{time}\n")
        server.run("push", table, "--bundle", f"rocm{index}")
    assert json.loads(server.winners()[0])["solidx"] == "8"


def test_python_gets_compatible_hits_and_revoked_configs_from_a_bundle(server):
    rows = [{"M": m, "config": f"c{m}", "toolchain": {"triton": "3.6.0"}} for m in (1, 2)]
    server.push_rows("nightly", rows)
    server.run("tag", "nightly", "stable")
    server.run("revoke", *gemm(2))
    client = client_of(server, bundle="nightly@stable")
    hit, miss = (
        client.lookup(Selector("gemm", {"M": m}, "sm90", toolchain={"triton": "3.6"}))
        for m in (1, 2)
    )
    assert (hit.match, hit.config) == ("compatible", b"c1")
    assert (miss.hit, miss.revoked_configs) == (False, (b"c2",))
