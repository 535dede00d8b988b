"""The Triton plug-in, on the real triton.autotune."""

import pytest
from harness import BIN
from machines import install
from test_inductor import DEVICES, selector_flags

KERNEL = "triton_kernel.py"


@pytest.mark.parametrize("arch", DEVICES)
def test_the_second_machine_runs_no_benchmark(server, plugged, arch):
    gpu = {"PRETEND_ARCH": arch, "PRETEND_DEVICE": DEVICES[arch]}
    first = plugged(KERNEL, **gpu)
    second = plugged(KERNEL, **gpu, PRETEND_NOISE="other")
    assert (first["benchmarks"], second["benchmarks"], second["block"]) == (3, 0, first["block"])

    [entry] = server.json(
        "ls", "--producer", "triton", "--kernel", "scale", "--signature", "n=4096"
    )
    assert (entry["arch"], entry["device"]) == (arch, DEVICES[arch])
    assert "float16/float16" in entry["signature"]
    *slower, failed = entry["winner"]["candidates"]
    assert [each["time_us"] >= entry["winner"]["time_us"] for each in slower] == [True, True]
    assert "the block is too small" in failed["reason"]
    assert server.json("trace", "ls")[0]["name"] == "tuning.log"


def test_installs_from_the_wheel_and_from_git_share_a_result(python, plugged, repository, tmp_path):
    from_git = install(python, f"git+{repository}#subdirectory=client/python", tmp_path / "site")
    first, second = plugged(KERNEL), plugged(KERNEL, site=from_git, PRETEND_NOISE="other")
    assert (first["benchmarks"], second["benchmarks"], second["block"]) == (3, 0, first["block"])


def test_a_debug_rule_makes_triton_print_its_tuning(server, python, plugged):
    server.run("debug", "on", "--arch", "sm90", "triton")
    plugged(KERNEL, python=[BIN / "tunebank", "run", "--json", "--", python])
    [output] = [each for each in server.json("trace", "ls") if "kernel" not in each]
    tried = server.json("trace", "cat", output["id"], "--where", "type=candidate")
    assert [each["kernel"] for each in tried] == ["scale"] * 4
    assert [each["finding_counts"] for each in server.json("trace", "ls")] == [{"rejected": 1}] * 2


def test_a_result_that_only_tritons_own_cache_has_is_not_shared(server, plugged, tmp_path):
    local = {"TRITON_CACHE_DIR": str(tmp_path / "local"), "TRITON_CACHE_AUTOTUNING": "1"}
    first = plugged(KERNEL, **local, TUNEBANK_PLUGINS="0")
    second = plugged(KERNEL, **local)
    assert (second["benchmarks"], second["block"]) == (0, first["block"])
    assert server.json("ls") == []


def test_moving_a_kernel_hits_and_changing_it_misses(plugged):
    plugged(KERNEL, TRITON_CACHE_AUTOTUNING="1")
    assert plugged(KERNEL, "moved")["benchmarks"] == 0
    assert plugged(KERNEL, "edited")["benchmarks"] == 3
    assert plugged(KERNEL, "candidates")["benchmarks"] == 2


def test_a_stored_config_that_the_kernel_does_not_offer_is_a_miss(server, plugged):
    first = plugged(KERNEL)
    [entry] = server.json("ls")
    server.run("put", *selector_flags(entry), "--config", '{"BLOCK":1024}', "--mode", "replace")
    second = plugged(KERNEL)
    assert (second["benchmarks"], second["block"]) == (3, first["block"])


def test_a_tuning_in_which_everything_fails_leaves_a_trace_and_no_winner(server, start_plugged):
    report = start_plugged(KERNEL, "hopeless").report(status=1)
    assert "the block is too small" in report["stderr"]
    assert report["warnings"] == []
    assert [entry["winner"] for entry in server.json("ls")] == [None]
    assert len(server.json("trace", "ls")) == 1


def test_with_other_hooks_the_plug_in_warns_once_and_steps_aside(server, start_plugged):
    report = start_plugged(KERNEL, "other-hooks", TORCH_DEVICE_BACKEND_AUTOLOAD="0").report()
    assert report["benchmarks"] == 3
    [warning] = report["warnings"]
    assert "steps aside" in warning
    assert server.json("ls") == []


def test_nothing_happens_unless_tunebank_is_configured(server, plugged):
    for switched_off in ({"TUNEBANK_URL": ""}, {"TUNEBANK_PLUGINS": "0"}):
        assert plugged(KERNEL, **switched_off)["benchmarks"] == 3
    assert not any(server.json("stats").values())


def test_a_new_device_benchmarks_only_what_is_suggested(server, plugged):
    first = plugged(KERNEL, TUNEBANK_SUGGEST="2")
    second = plugged(KERNEL, TUNEBANK_SUGGEST="2", PRETEND_ARCH="gfx1250", PRETEND_DEVICE="New")
    assert (first["benchmarks"], second["benchmarks"], second["block"]) == (3, 1, first["block"])
    [entry] = server.json("ls", "--arch", "gfx1250")
    assert "candidates" not in entry["winner"]


def test_if_every_suggestion_fails_the_rest_are_benchmarked(server, plugged):
    plugged(KERNEL)
    [entry] = server.json("ls")
    too_small = entry["winner"]["candidates"][-1]["config"]
    server.run("rm", "--kernel", "scale")
    server.run("put", *selector_flags(entry | {"arch": "sm80"}), "--config", too_small)
    assert plugged(KERNEL, TUNEBANK_SUGGEST="2")["benchmarks"] == 3


def test_ranks_that_benchmark_together_neither_wait_for_a_lease_nor_share(
    server, start_plugged, tmp_path
):
    ranks = [start_plugged("two_ranks.py", rank, tmp_path / "group") for rank in range(2)]
    assert [rank.report()["benchmarks"] for rank in ranks] == [4, 4]
    assert server.json("ls") == []


def test_an_excluded_kernel_is_left_alone(server, plugged):
    plugged(KERNEL)
    excluded = plugged(KERNEL, TUNEBANK_EXCLUDE="other, sca*", TUNEBANK_REQUIRE_HIT="1")
    assert excluded["benchmarks"] == 3
    assert server.json("stats")["hits"] == 0


def test_a_served_config_that_does_not_load_leads_to_tuning(server, plugged):
    job = ("workloads.py", "constant_outside_the_key")
    plugged(*job)
    [entry] = server.json("ls")
    assert "HEAD=256" in entry["signature"]
    [too_large] = entry["winner"]["candidates"]
    assert "OutOfResources" in too_large["reason"]
    server.run("rm", "--kernel", "scores")
    server.run("put", *selector_flags(entry), "--config", too_large["config"])
    assert plugged(*job)[job[1]] == {"error": None, "benchmarks": 1}
    assert server.winners() == [entry["winner"]["config"]]


def test_the_runner_up_of_a_revoked_config_runs_and_is_stored(
    server, plugged, start_plugged, tmp_path
):
    local = {"TRITON_CACHE_DIR": str(tmp_path / "local"), "TRITON_CACHE_AUTOTUNING": "1"}
    local["TUNEBANK_DATA"] = str(tmp_path)  # Triton's key has the place of the kernel's source.
    blocks = [plugged(KERNEL, **local)["block"]]
    for benchmarks in (2, 1):
        server.run("revoke", "--kernel", "scale", "--all")
        from_disk, tuned, later = plugged(KERNEL, **local), plugged(KERNEL), plugged(KERNEL)
        assert [each["benchmarks"] for each in (from_disk, tuned, later)] == [0, benchmarks, 0]
        assert from_disk["block"] == tuned["block"] == later["block"] not in blocks
        blocks.append(tuned["block"])

    server.run("revoke", "--kernel", "scale", "--all")
    last = start_plugged(KERNEL).report()
    assert (last["block"], server.winners()) == (blocks[0], [None])
    assert "runs a revoked config" in last["warnings"][0]
