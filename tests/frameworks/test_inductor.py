"""The Inductor plug-in, in whole runs of torch.compile."""

import json
import os
import re

import pytest
from faults import broken
from harness import BIN
from machines import JOBS, NO_GRAPHS

MODEL = "inductor_model.py"
REMOTE_CACHE = {"TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE": "1"}
RELEASES = ["python", "next_python"]
DEVICES = {"sm90": "NVIDIA H200", "gfx942": "AMD Instinct MI300X", "gfx1250": "AMD Instinct MI455X"}


def selector_flags(entry):
    flags = [
        f"--{name}={entry[name]}"
        for name in ("producer", "kernel", "signature", "arch", "device", "units")
    ]
    return flags + [f"--toolchain={name}={version}" for name, version in entry["toolchain"].items()]


@pytest.mark.parametrize("arch", DEVICES)
def test_the_second_machine_runs_no_benchmark(server, plugged, arch):
    gpu = {"PRETEND_ARCH": arch, "PRETEND_DEVICE": DEVICES[arch]}
    first = plugged(MODEL, **gpu)
    second = plugged(MODEL, **gpu, PRETEND_NOISE="other")
    assert first["benchmarks"] > 0 == second["benchmarks"]
    assert second["configs"] == first["configs"]
    assert second["compiles"] == len(second["configs"]) == 3

    entries = server.json("ls")
    assert {entry["kernel"] for entry in entries} == set(first["configs"])
    assert sum(1 + len(entry["winner"]["candidates"]) for entry in entries) == first["benchmarks"]
    for entry in entries:
        assert (entry["arch"], entry["device"], entry["units"]) == (arch, DEVICES[arch], 132)
        assert set(entry["toolchain"]) == {"torch", "triton"}
        [trace] = server.json("trace", "ls", *selector_flags(entry))
        assert (
            f"{entry['winner']['time_us']:.6g} us" in server.run("trace", "cat", trace["id"]).stdout
        )


def test_position_and_device_index_do_not_matter_but_the_device_does(plugged):
    plugged(MODEL)
    assert plugged(MODEL, "short", PRETEND_INDEX="3")["benchmarks"] == 0
    assert plugged(MODEL, "short", PRETEND_DEVICE="NVIDIA H100 80GB HBM3")["benchmarks"] > 0


def test_stock_jobs_hit_each_other_and_a_plug_in_hits_and_names_their_results(
    server, stock, plugged
):
    first = stock(MODEL)
    assert first["benchmarks"] > 0
    assert {entry["kernel"] for entry in server.json("ls")} == {"(unnamed)"}
    for later in (stock(MODEL), plugged(MODEL, **REMOTE_CACHE)):
        assert (later["benchmarks"], later["configs"]) == (0, first["configs"])
    assert {entry["kernel"] for entry in server.json("ls")} == set(first["configs"])


def test_a_stock_jobs_trace_names_its_results_and_everyone_still_hits_them(
    server, python, stock, plugged
):
    runner = [BIN / "tunebank", "run", "--debug", "inductor", "--torch-trace", "--"]
    first = stock(MODEL, "short", python=[*runner, python], TUNEBANK_DATA=str(server.data))
    entries = server.json("ls", "--arch", "sm90")
    assert {entry["kernel"] for entry in server.json("ls")} == set(first["configs"])
    assert len(entries) == len(first["configs"])

    structured, output = server.json("trace", "ls")
    assert structured["name"].startswith("dedicated_log_torch_trace")
    server.run("trace", "grep", server.connection["token"], status=1)
    winners = server.json("trace", "cat", output["id"], "--where", "type=winner")
    assert {each["fields"]["config"] for each in winners} == set(first["configs"].values())
    for later in (stock(MODEL, "short"), plugged(MODEL, "short", **REMOTE_CACHE)):
        assert (later["benchmarks"], later["configs"]) == (0, first["configs"])


def test_a_debug_rule_makes_the_plug_in_log_a_kernels_tuning(server, plugged):
    server.run("debug", "on", "--kernel", "*softmax*", "inductor")
    logged = re.findall(r"Best config for (\w+)", plugged(MODEL, "short")["stderr"])
    assert len(logged) == 1 and "softmax" in logged[0]


def test_the_end_of_coordinate_descent_is_shared_with_stock_jobs_too(stock, plugged):
    descent = REMOTE_CACHE | {"TORCHINDUCTOR_COORDINATE_DESCENT_TUNING": "1"}
    first = plugged(MODEL, "short", **descent)
    assert first["configs"] != plugged(MODEL, "short")["configs"]
    for later in (plugged(MODEL, "short", **descent), stock(MODEL, "short", **descent)):
        assert (later["benchmarks"], later["configs"]) == (0, first["configs"])


def test_descent_may_add_an_option_of_rocms(plugged):
    rocm = {"PRETEND_ARCH": "gfx942", "TORCHINDUCTOR_COORDINATE_DESCENT_TUNING": "1"}
    first, second = (plugged(MODEL, "short", "hip", **rocm) for _ in range(2))
    assert "waves_per_eu" in str(first["configs"])
    assert (second["benchmarks"], second["configs"]) == (0, first["configs"])


def test_a_users_kernel_is_tuned_for_each_size_that_it_is_called_with(server, plugged):
    first, second = (plugged("users_kernel.py") for _ in range(2))
    assert (first["benchmarks"], second["benchmarks"]) == (4, 0)
    assert len(server.json("ls", "--kernel", "row_sum")) == 2


def test_a_gemm_template_is_shared_across_device_indexes(plugged):
    assert plugged("template_gemm.py")["gemm_tunings"] == 1
    assert plugged("template_gemm.py", PRETEND_INDEX="3")["gemm_tunings"] == 0


def test_a_result_that_only_the_local_cache_has_is_not_shared(server, plugged, tmp_path):
    local = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "local")}
    plugged(MODEL, "short", **local, TUNEBANK_PLUGINS="0")
    assert plugged(MODEL, "short", **local)["benchmarks"] == 0
    assert server.json("ls") == []


def test_racing_ranks_tune_each_kernel_once_and_agree(server, start_plugged):
    # After a descent, the waiters must switch to a config that they have not compiled.
    settings = {"TORCHINDUCTOR_COORDINATE_DESCENT_TUNING": "1", "TUNEBANK_TIMEOUT": "30"}
    ranks = [start_plugged(MODEL, **settings, PRETEND_INDEX=n, PRETEND_NOISE=n) for n in "012"]
    reports = [rank.report() for rank in ranks]
    assert reports[0]["configs"] == reports[1]["configs"] == reports[2]["configs"]
    tuned_once = sum(1 + len(entry["winner"]["candidates"]) for entry in server.json("ls"))
    assert sum(report["benchmarks"] for report in reports) == tuned_once


@pytest.mark.parametrize("start_method", ["subprocess", "fork", "spawn"])
def test_results_reach_the_worker_pool(server, site, plugged, start_method):
    first = plugged(MODEL)
    second = plugged(
        MODEL,
        TORCHINDUCTOR_COMPILE_THREADS="2",
        TORCHINDUCTOR_WORKER_START=start_method,
        PYTHONPATH=os.pathsep.join(map(str, (JOBS, JOBS / "worker_site", site))),
    )
    assert (second["benchmarks"], second["hits_at_load"]) == (0, 3)
    assert second["configs"] == first["configs"]
    assert server.json("stats")["hits"] == 3  # Each kernel was asked for once, in the prefetch.


def test_a_graph_from_the_remote_fx_cache_is_prefetched_too(server, plugged):
    everything = server.json("env")
    first, second = (plugged(MODEL, **everything) for _ in range(2))
    assert (second["graph_hits"], second["benchmarks"], second["configs"]) == (
        1,
        0,
        first["configs"],
    )
    assert server.json("stats")["hits"] == 3


def test_stored_configs_that_cannot_run_are_tuned_anew(server, plugged):
    first = plugged(MODEL)
    damages = [
        lambda c: json.dumps(c | {"XBLOCK": 3}),
        lambda c: json.dumps(c | {"EXTRA": 1}),
        lambda c: "[not JSON",
    ]
    for entry, damage in zip(server.json("ls"), damages, strict=True):
        config = damage(json.loads(entry["winner"]["config"]) | {"num_stages": 2})
        server.run("put", *selector_flags(entry), "--config", config, "--mode", "replace")
    second = plugged(MODEL)
    assert (second["benchmarks"], second["configs"]) == (first["benchmarks"], first["configs"])
    assert plugged(MODEL)["benchmarks"] == 0


def test_a_recorded_job_replays_from_a_file_and_misses_can_fail_it(
    server, plugged, start_plugged, tmp_path
):
    first = plugged(MODEL, "short", TUNEBANK_RECORD="ci")
    file = tmp_path / "ci.tunebundle"
    server.run("pull", "ci@1", "--format", "tunebundle", "--out", file)
    server.stop()
    frozen = {"TUNEBANK_BUNDLE": str(file), "TUNEBANK_REQUIRE_HIT": "1"}
    second = plugged(MODEL, "short", **frozen)
    assert (second["benchmarks"], second["configs"]) == (0, first["configs"])
    longer = start_plugged(MODEL, **frozen).report(status=1)
    assert "1 missed" in longer["stderr"]
    assert "triton_poi_fused_add_relu_sin" in longer["stderr"]


@pytest.mark.parametrize("fault", ["hung", "full", "garbage"])
def test_a_job_outlives_a_sick_server_and_warns_once(server, start_plugged, fault):
    with broken(server, fault) as variables:
        ours = {name: value for name, value in variables.items() if name.startswith("TUNEBANK")}
        report = start_plugged(MODEL, "short", **ours).report()
    assert report["benchmarks"] > 0
    assert len(report["warnings"]) == 1


@pytest.mark.parametrize("release", RELEASES)
def test_500_kernels_are_restored_in_one_call(request, plugged, release):
    python = request.getfixturevalue(release)
    assert plugged("many_kernels.py", 500, "named", python=python)["hits"] == 0
    report = plugged("many_kernels.py", 500, "count-calls", python=python)
    assert (report["hits"], report["calls"]) == (500, ["Lookup"])


@pytest.mark.parametrize("release", RELEASES)
def test_the_cache_classes_alone_share_results_with_stock_jobs(request, stock, plugged, release):
    python = request.getfixturevalue(release)
    assert plugged("many_kernels.py", 10, python=python, **REMOTE_CACHE)["hits"] == 0
    assert stock("many_kernels.py", 20, python=python)["hits"] == 10
    assert plugged("many_kernels.py", 20, python=python, **REMOTE_CACHE)["hits"] == 20


def test_a_cpu_gemm_is_benchmarked_on_one_machine_only(server, plugged):
    assert plugged("cpu_model.py", "gemm")["gemm_tunings"] == 1
    assert plugged("cpu_model.py", "gemm")["gemm_tunings"] == 0
    [entry] = server.json("ls")
    assert "in0=float32:64x128" in entry["signature"]
    assert entry["winner"]["time_us"] > 0


@pytest.mark.parametrize(
    "release, static, descent",
    [("oldest_python", "1", "0"), ("next_python", "1", "1"), ("python", "0", "0")],
)
def test_the_runner_up_of_a_revoked_config_runs_and_is_stored(
    request, server, plugged, release, static, descent
):
    job = {
        "python": request.getfixturevalue(release),
        "PRETEND_STATIC": static,
        "TORCHINDUCTOR_COORDINATE_DESCENT_TUNING": descent,
    }
    graphs = server.json("env")
    first = plugged(MODEL, **job | graphs | NO_GRAPHS)
    # This one compiles only the winners, so its graph has no other candidate.
    assert plugged(MODEL, **job | graphs)["static"] == (static == "1")
    kernel = "triton_poi_fused_add_relu_sin"
    server.run("revoke", "--kernel", kernel, "--all")

    tuned, later = (plugged(MODEL, **job | graphs) for _ in range(2))
    assert (tuned["graph_hits"], later["graph_hits"], later["benchmarks"]) == (1, 1, 0)
    assert later["configs"] == tuned["configs"]
    assert {
        name for name, config in tuned["configs"].items() if config != first["configs"][name]
    } == {kernel}


def test_a_revoked_result_of_pytorch_without_the_plug_in_does_not_run(server, stock, plugged):
    first = stock(MODEL, "short")
    server.run("revoke", "--kernel", "(unnamed)", "--all")
    second = plugged(MODEL, "short", **REMOTE_CACHE)
    assert all(config != first["configs"][name] for name, config in second["configs"].items())


def test_the_runner_up_of_a_revoked_gemm_choice_is_stored(server, plugged):
    def fastest():
        times = json.loads(server.winners("--kernel", "mm")[0])
        return min(filter(times.get, times), key=times.get)

    plugged("template_gemm.py")
    revoked = fastest()
    server.run("revoke", "--kernel", "mm", "--all")
    assert [plugged("template_gemm.py")["gemm_tunings"] for _ in range(2)] == [1, 0]
    assert fastest() != revoked


def test_an_excluded_kernel_is_left_alone(server, plugged):
    plugged(MODEL, "short", TUNEBANK_EXCLUDE="*softmax*")
    assert [entry["kernel"] for entry in server.json("ls")] == ["triton_per_fused_mul_sum"]


def test_a_plug_in_that_fits_in_part_leaves_redis_on_and_fails_require_hit(
    server, stock, start_plugged
):
    stock(MODEL, "short")
    variables = server.json("env") | NO_GRAPHS
    variables |= {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0", "TUNEBANK_REQUIRE_HIT": "1"}
    report = start_plugged(MODEL, "short", "other-hooks", **variables).report(status=1)
    assert report["benchmarks"] == 0
    assert ["steps aside" in each for each in report["warnings"]] == [True, True]
