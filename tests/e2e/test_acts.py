"""Pinning, revoking, rolling back and deleting."""

import json
import signal

import pytest
from harness import EXAMPLES, files_in, gemm
from test_python_client import ALIAS, client_of, run_script
from test_redis import AUTOTUNE_KEY, AUTOTUNE_VALUE, BUNDLE_KEY, Redis
from tunebank import Admin, Filter, Measurement, Selector, TunebankError

GOOD = [{"M": m, "config": f"good{m}", "time_us": 10} for m in (1, 2, 3)]
POISON = [{"M": m, "config": "bad", "time_us": 1} for m in (2, 3, 4)]
HEALTHY = ["good1", "good2", "good3"]
POISONED = ["good1", "bad", "bad", "bad"]


@pytest.fixture
def poisoned(server):
    server.push_rows("nightly", GOOD)
    server.push_rows("nightly", GOOD[:1] + POISON, env={"TUNEBANK_WRITER": "ci@sick"})
    assert server.winners() == POISONED
    return server


@pytest.mark.parametrize(
    "act",
    [
        ["revoke", "--bundle", "nightly@2"],
        ["revoke", "--writer", "ci@sick"],
        ["revoke", "--writer", "ci@sick", "--since", "1h"],
        ["rollback", "nightly"],
    ],
)
def test_one_act_undoes_a_poisoned_upload_and_is_undone_itself(poisoned, act):
    server = poisoned
    dry = server.json(*act, "--dry-run")
    assert (server.winners(), server.json("log")) == (POISONED, [])
    done = server.json(*act, "--reason", "a throttled GPU", env={"TUNEBANK_WRITER": "on-call"})
    assert (done["winners_changed"], done["changes"]) == (3, dry["changes"])
    server.stop(signal.SIGKILL)
    server.start()
    assert server.winners() == HEALTHY
    server.run("get", *gemm(4), status=1)
    server.push_rows("nightly", GOOD[:1] + POISON, status=2)

    server.run("undo", done["act"])
    assert server.winners() == POISONED
    assert "undone already" in server.run("undo", done["act"], status=2).stderr
    undo, first = server.json("log")
    assert (first["writer"], first["reason"]) == ("on-call", "a throttled GPU")
    assert first["undone_by"] == undo["act"]


def test_a_revoked_config_stays_out_of_new_entries_too_until_that_is_undone(poisoned):
    server = poisoned
    done = server.json("revoke", "--config", "bad")
    assert (done["winners_changed"], server.winners()) == (3, ["good1", None, None, None])
    assert server.json("get", *gemm(4), status=1)["reason"] == "revoked"
    server.restart()
    retimed = [{"M": m, "config": "bad", "time_us": 2} for m in (4, 5)]
    assert server.push_rows("other", retimed, "--mode", "replace")["rejected"] == 2
    server.run("undo", done["act"])
    assert server.winners() == [*POISONED, "bad"]


def test_bundles_withhold_what_is_revoked(poisoned, tmp_path):
    server = poisoned
    assert server.run("get", *gemm(2), "--bundle", "nightly").stdout == "bad\n"
    server.run("revoke", *gemm(2))
    server.run("get", *gemm(2), "--bundle", "nightly@2", status=1)
    assert server.run("get", *gemm(3), "--bundle", "nightly@2").stdout == "bad\n"

    pull = ("pull", "nightly@2", "--out")
    assert "1 revoked row" in server.run(*pull, tmp_path / "none", status=2).stderr
    assert not (tmp_path / "none").exists()
    server.run(*pull, tmp_path / "rest.jsonl", "--format", "jsonl")
    assert "M=2" not in (tmp_path / "rest.jsonl").read_text()
    server.run(*pull, tmp_path / "rest.tunebundle", "--format", "tunebundle")
    server.run("get", *gemm(2), "--bundle", tmp_path / "rest.tunebundle", status=1)
    server.run(*pull, tmp_path / "all", "--include-revoked")
    assert b"M=2" in files_in(tmp_path / "all")["rows.jsonl"]


def test_after_a_rollback_the_name_means_the_earlier_version(poisoned):
    server = poisoned
    server.push_rows("nightly", [{"M": 1, "config": "worse", "time_us": 2}])
    server.run("rollback", "nightly", "--to", 1)
    assert server.winners() == HEALTHY
    assert server.run("get", *gemm(2), "--bundle", "nightly").stdout == "good2\n"
    server.run("get", *gemm(1), "--bundle", "nightly@2", status=1)
    assert "no earlier version" in server.run("rollback", "nightly", status=2).stderr
    assert server.push_rows("nightly", [{"M": 5, "config": "new"}])["version"] == 4


def test_the_redis_door_serves_the_runner_up_at_once(server):
    client, redis = client_of(server), Redis(server, server.connection["token"])
    kernel = Selector("k", {"n": 1}, "sm90", producer="inductor")
    client.put(kernel, Measurement(b'{"XBLOCK": 1}', 10), alias=ALIAS)
    client.put(kernel, Measurement(b'{"XBLOCK": 2}', 5), "improve", alias=ALIAS)
    assert redis("SET", BUNDLE_KEY, json.dumps({f"{'b' * 64}.best_config": {}})) == "+OK"
    assert json.loads(redis("GET", AUTOTUNE_KEY))["XBLOCK"] == 2
    server.run("revoke", "--kernel", "k")
    assert json.loads(redis("GET", AUTOTUNE_KEY))["XBLOCK"] == 1
    assert redis("GET", BUNDLE_KEY) == "$-1"
    server.run("revoke", "--kernel", "k")
    assert redis("GET", AUTOTUNE_KEY) == "$-1"


def test_a_stock_result_can_be_revoked(server):
    redis = Redis(server, server.connection["token"])
    redis("SET", AUTOTUNE_KEY, AUTOTUNE_VALUE)
    server.run("revoke", "--producer", "inductor")
    redis("SET", AUTOTUNE_KEY, AUTOTUNE_VALUE)
    assert redis("GET", AUTOTUNE_KEY) == "$-1"


def test_a_pin_beats_every_mode_until_it_is_undone_or_fails(server):
    server.push_rows("b", GOOD[:1])
    first = server.json("pin", *gemm(1), "--reason", "bitwise results")["act"]
    for mode in ("keep", "improve", "replace"):
        put = server.json("put", *gemm(1), "--config", mode, "--time-us", 1, "--mode", mode)
        assert (put["verdict"], put["winner"]["config"]) == ("outranked", "good1")
    assert "bitwise results" in server.run("why", *gemm(1)).stdout

    server.run("pin", *gemm(1), "--config", "never measured")
    assert server.winners() == ["never measured"]
    server.push_rows("b", [{"config": "never measured", "outcome": "incorrect"}])
    assert server.winners() == ["good1"]
    assert (
        "has failed" in server.run("pin", *gemm(1), "--config", "never measured", status=2).stderr
    )
    server.run("undo", first)
    assert server.winners() == ["replace"]


@pytest.mark.parametrize(
    "act, status, cause",
    [
        (["revoke"], 2, "say what to revoke"),
        (["revoke", "--kernel", "gemm"], 2, "fits 4 winners"),
        (["revoke", "--writer", ""], 2, "--writer"),
        (["revoke", "--writer", "nobody"], 1, "no stored measurement"),
        (["revoke", "--bundle", "nightly@9"], 1, "nightly"),
        (["rollback", "nightly", "--to", 2], 2, "no earlier version"),
        (["pin", *gemm(9)], 1, "no winner to pin"),
        (["undo", 7], 1, "7"),
        (["rm"], 2, "say what"),
        (["rm", "--all"], 2, "say what"),
        (["rm", "--kernel", "gemm"], 2, "fits 4 entries"),
        (["rm", "--bundle", "nightly"], 2, "fits 2 versions"),
    ],
)
def test_an_unclear_act_is_refused(poisoned, act, status, cause):
    assert cause in poisoned.run(*act, status=status).stderr
    assert (poisoned.winners(), poisoned.json("log")) == (POISONED, [])


def test_acts_need_the_write_token_and_stay_in_their_namespace(poisoned):
    reader = {"TUNEBANK_TOKEN": poisoned.json("env", "--read-only")["TUNEBANK_TOKEN"]}
    for act in (["revoke", "--config", "bad"], ["pin", *gemm(1)], ["rm", *gemm(1)]):
        poisoned.run(*act, env=reader, status=3)
        poisoned.run(*act, env={"TUNEBANK_NAMESPACE": "other"}, status=1)
    assert poisoned.winners() == POISONED


def test_deleting_gives_the_counts_back(server):
    server.push_examples()
    own = server.run("trace", "add", EXAMPLES / "tuning.log", *gemm(1)).stdout.strip()
    loose = server.run("trace", "add", EXAMPLES / "tuning.log").stdout.strip()
    server.run("rm", "--trace", loose)
    deleted = server.json("rm", *gemm(1))
    for trace in (own, loose):
        server.run("trace", "cat", trace, status=1)
    assert "cannot be undone" in server.run("undo", deleted["act"], status=2).stderr

    server.run("rm", "--bundle", "example")
    assert server.json("trace", "ls") == []
    assert not any(server.json("stats").values())
    pushed = server.push_examples()
    assert (pushed["version"], pushed["added"]) == (2, 14)


def test_a_recording_goes_on_without_its_revoked_rows_and_versions(server):
    def record(*sizes):
        script = f"for m in {sizes}: client.get_or_tune(shape(m), tuned('c'))"
        assert run_script(server, script, TUNEBANK_RECORD="job")[1] == ""
        return server.json("show", "job")["counts"]["read"]

    assert (record(1, 2), record(3)) == (2, 3)
    server.run("rollback", "job")
    server.run("revoke", *gemm(1))
    assert record(4) == 2


def test_from_python(poisoned, caplog):
    admin = Admin(poisoned.settings(writer="script"))
    second = Selector("gemm", {"M": 2}, "sm90")
    assert [row.percent for row in admin.diff("nightly@1", "nightly@2")] == [-90, -90, 0]
    assert admin.revoke(bundle="nightly@2", dry_run=True).act.winners_changed == 3
    for act in (lambda: admin.revoke(writer="ci@sick"), lambda: admin.rollback("nightly")):
        done = act()
        assert poisoned.winners() == HEALTHY
        admin.undo(done.act.id)
    admin.pin(second, b"good2", reason="known good")
    assert "known good" in admin.why(second).reasons[0]
    with pytest.raises(TunebankError, match="fits 4 entries"):
        admin.delete(Filter("gemm"))
    with pytest.raises(ValueError, match="writer is empty"):
        admin.revoke(Filter("gemm"), writer="", many=True)
    admin.delete(Filter("gemm", {"M": 4}))
    assert poisoned.winners() == ["good1", "good2", "bad"]
    assert [(act.id, act.writer) for act in admin.log()] == [(n, "script") for n in range(6, 0, -1)]
    assert caplog.records == []


def test_revoking_a_past_version_changes_no_winner(server):
    server.push_rows("nightly", GOOD[:1] + POISON[:1])
    server.push_rows("nightly", GOOD[:2])
    server.run("revoke", "--bundle", "nightly@1")
    assert server.winners() == ["good1", "good2"]
    assert server.run("get", *gemm(1), "--bundle", "nightly").stdout == "good1\n"
    server.run("revoke", "--bundle", "nightly@2")
    assert server.winners() == []


def test_revoking_a_writer_spares_what_another_has_reported_too(server):
    for writer in ("sick", "sound"):
        server.run("put", *gemm(1), "--config", "c", env={"TUNEBANK_WRITER": writer})
    server.run("revoke", "--writer", "sick")
    assert server.winners() == ["c"]


@pytest.fixture
def forty_versions(server):
    for n in range(1, 41):
        server.push_rows("b", [{"config": f"c{n}", "time_us": 10}], "--mode", "replace")
    return server


def test_a_rollback_reaches_past_the_history(forty_versions):
    act = forty_versions.json("rollback", "b", "--to", 3)["act"]
    assert forty_versions.winners() == ["c3"]
    forty_versions.run("undo", act)
    assert forty_versions.winners() == ["c40"]


def test_a_revocation_reaches_rows_that_only_bundles_still_have(forty_versions):
    server = forty_versions
    server.run("revoke", "--config", "c2")
    assert server.json("get", *gemm(1), "--bundle", "b@2", status=1)["reason"] == "revoked"
    server.run("get", *gemm(1), "--bundle", "b@3")
    server.run("revoke", "--writer", server.json("show", "b")["writer"])
    server.run("get", *gemm(1), "--bundle", "b@3", status=1)


def test_a_revoked_config_does_not_come_back_from_a_compatible_entry(server):
    server.push_rows("b", [{"config": "c"}, {"config": "c", "device": "NVIDIA H200"}])
    h200 = (*gemm(1), "--device", "NVIDIA H200")
    server.run("revoke", *h200)
    for source in ((), ("--bundle", "b"), ("--fallback",)):
        assert server.json("get", *h200, *source, status=1)["reason"] == "revoked"
    server.run("get", *gemm(1))


def test_a_pin_of_a_compatible_result_goes_with_its_writer(server):
    server.push_rows("b", GOOD[:1], env={"TUNEBANK_WRITER": "sick"})
    server.run("pin", *gemm(1), "--device", "NVIDIA H200")
    server.run("revoke", "--writer", "sick")
    assert server.winners() == [None]


def test_stock_writes_override_no_act(server):
    redis = Redis(server, server.connection["token"])
    redis("SET", AUTOTUNE_KEY, '{"XBLOCK": 1, "time_taken_ms": 5}')
    server.run("revoke", "--producer", "inductor")
    redis("DEL", AUTOTUNE_KEY)
    redis("SET", AUTOTUNE_KEY, '{"time_taken_ms":6,"XBLOCK":1}')
    assert redis("GET", AUTOTUNE_KEY) == "$-1"

    kernel = Selector("k", {"n": 1}, "sm90", producer="inductor")
    redis("SET", AUTOTUNE_KEY, '{"XBLOCK": 2}')
    entry = server.json("ls")[0]
    stock = [f"--{name}={entry[name]}" for name in ("producer", "kernel", "signature", "arch")]
    assert "JSON object" in server.run("pin", *stock, "--config", "x", status=2).stderr
    server.run("pin", *stock)
    redis("DEL", AUTOTUNE_KEY)
    assert redis("GET", AUTOTUNE_KEY) == b'{"XBLOCK": 2}'

    server.run("rm", "--producer", "inductor")
    redis("DEL", AUTOTUNE_KEY)
    client_of(server).put(kernel, Measurement(b'{"XBLOCK": 3}'), alias=ALIAS)
    server.run("revoke", "--kernel", "k")
    redis("SET", AUTOTUNE_KEY, '{"XBLOCK": 3}')
    assert redis("GET", AUTOTUNE_KEY) == "$-1"


@pytest.mark.parametrize("detour", [("DEL",), ("SET", '{"XBLOCK": 4}')])
def test_an_alias_that_leaves_its_entry_is_still_bound_by_the_revocation(server, detour):
    redis, bad = Redis(server, server.connection["token"]), b'{"XBLOCK": 3}'
    client_of(server).put(Selector("k", {"n": 1}, "sm90"), Measurement(bad), alias=ALIAS)
    act = server.json("revoke", "--kernel", "k")["act"]
    redis(detour[0], AUTOTUNE_KEY, *detour[1:])
    redis("SET", AUTOTUNE_KEY, bad)
    assert redis("GET", AUTOTUNE_KEY) == (detour[1].encode() if detour[1:] else "$-1")
    server.run("undo", act)
    redis("SET", AUTOTUNE_KEY, bad)
    assert redis("GET", AUTOTUNE_KEY) == bad


def test_an_alias_stays_with_a_pinned_entry_and_is_freed_by_its_deletion(server):
    redis, client = Redis(server, server.connection["token"]), client_of(server)
    client.put(Selector("k", {"n": 1}, "sm90"), Measurement(b"{}"), alias=ALIAS)
    server.run("pin", "--kernel", "k", "--signature", "n=1", "--arch", "sm90")
    assert (redis("DEL", AUTOTUNE_KEY), redis("GET", AUTOTUNE_KEY)) == (":0", b"{}")
    server.run("rm", "--kernel", "k")
    client.put(Selector("k", {"n": 1}, "sm100"), Measurement(b'{"new": 1}'), alias=ALIAS)
    assert redis("GET", AUTOTUNE_KEY) == b'{"new": 1}'


def test_a_filter_is_never_wider_than_it_reads(poisoned):
    for command in ("rm", "revoke"):
        for flags in (("--device", "AMD Radeon Graphics"), ("--device", "_"), ("--kernel", " ")):
            poisoned.run(command, *flags, "--all", status=2)
    with pytest.raises(ValueError, match="empty"):
        Admin(poisoned.settings()).forget_wanted(Filter())
    poisoned.run("get", *gemm(1), "--bundle", "", status=2)
    assert poisoned.winners() == POISONED


def test_a_filter_heeds_what_the_spelling_of_its_arch_says(server):
    archs = ("gfx942", "gfx942:xnack+", "gfx942:xnack-", "sm90", "sm_90a")
    server.push_rows("b", [{"arch": arch, "config": arch} for arch in archs])
    server.run("rm", "--arch", "gfx942:xnack-", "--all")
    server.run("rm", *gemm(1, "sm_90a"), "--exact")
    assert server.winners() == ["gfx942:xnack+", "sm90"]


def test_a_bundle_withholds_a_failed_config_whatever_its_tuning_cost(server):
    failed = {"config": '{"XBLOCK": 1, "time_taken_ms": 5}', "outcome": "failed"}
    server.push_rows("b", [failed, {"config": '{"XBLOCK": 1, "time_taken_ms": 6}'}])
    server.run("get", *gemm(1), status=1)
    server.run("get", *gemm(1), "--bundle", "b", status=1)


def test_deleting_an_entry_leaves_its_revocation(poisoned):
    poisoned.run("revoke", *gemm(2))
    poisoned.run("rm", *gemm(2))
    poisoned.run("get", *gemm(2), "--bundle", "nightly@2", status=1)
    assert poisoned.winners() == ["good1", None, "bad", "bad"]


def test_a_short_signature_does_not_hit_a_longer_one_by_accident(server):
    server.push_rows("b", [{"signature": "M=1,N=2", "config": "c"}])
    for command in ("rm", "revoke"):
        assert "has more fields" in server.run(command, *gemm(1), status=2).stderr
    assert server.winners() == ["c"]


def test_winners_that_compete_for_a_place_in_a_file_need_a_choice(server, tmp_path):
    key = ("--producer", "vllm", "--kernel", "fused_moe", "--signature", "E=8,M=1,N=64")
    key += ("--arch", "sm90", "--device", "NVIDIA H200")
    for version in (3, 4):
        config = json.dumps({"BLOCK_SIZE_M": version})
        server.run("put", *key, "--toolchain", f"cuda={version}", "--config", config)
    pull = ("pull", "--format", "vllm", "--out", tmp_path / "out")
    assert "one place in a file" in server.run(*pull, status=2).stderr
    server.run("pin", *key, "--toolchain", "cuda=4")
    server.run(*pull)
    [content] = files_in(tmp_path / "out").values()
    assert json.loads(content)["1"] == {"BLOCK_SIZE_M": 4}
    server.run("revoke", "--producer", "vllm", "--all")
    server.run("revoke", "--producer", "vllm", "--all", status=1)
    server.run(*pull, "--device", "NVIDIA H2O", status=1)
    assert files_in(tmp_path / "out") != {}
    server.run(*pull, status=1)
    assert files_in(tmp_path / "out") == {}
