"""Each job runs without the package, then with it. With it, none may fail or benchmark more."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from faults import broken
from harness import Server
from machines import NO_GRAPHS, Job

INDUCTOR = [
    "fused_kernels",
    "coordinate_descent",
    "combo_kernel",
    "users_kernel_in_a_graph",
    "gemm_with_a_choice_that_does_not_compile",
]
TRITON = ["constant_outside_the_key", "state_after_tuning", "graph_capture", "graph_break"]
# How many steps these take depends on the times, which vary on a real GPU.
SEARCHES = ["coordinate_descent", "combo_kernel"]


def pytest_generate_tests(metafunc):
    on_gpu = metafunc.config.getoption("gpu")
    metafunc.parametrize("release", ["python"] if on_gpu else ["oldest_python", "next_python"])


@pytest.mark.parametrize("launcher", ["static", "dynamic"])
def test_the_package_makes_no_job_worse(request, server, site, tmp_path, release, launcher):
    python, on_gpu = request.getfixturevalue(release), request.config.getoption("gpu")
    switch = "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER" if on_gpu else "PRETEND_STATIC"
    gpu = {"REAL_GPU": str(int(on_gpu)), switch: str(int(launcher == "static"))}
    # The launcher is Inductor's, so Triton's own jobs need only one of the two.
    names = INDUCTOR + (TRITON if launcher == "static" else [])

    def run(variables, *words, site=site):
        job = Job(python, "workloads.py", *words, *names, site=site, variables=variables | gpu)
        return job.report()

    def in_turn(namespace, *steps, site=site):
        variables = server.json("env", env={"TUNEBANK_NAMESPACE": namespace})
        variables["TUNEBANK_TIMEOUT"] = "30"
        return [run(variables | switches, *words, site=site) for words, switches in steps]

    def stalled():
        (tmp_path / "stalled").mkdir()
        with Server(tmp_path / "stalled") as sick, broken(sick, "hung") as variables:
            return run(variables)

    # A cached graph hides what is tuned while compiling, so one warm run goes without.
    job, other_job, without_graphs = ([], {}), (["other"], {}), ([], NO_GRAPHS)
    # Jobs that share a GPU would disturb each other's times.
    with ThreadPoolExecutor(1 if on_gpu else 2) as machines:
        runs = [
            machines.submit(in_turn, "with", job, job, without_graphs),
            machines.submit(in_turn, "without", job, job, site=None),
            machines.submit(in_turn, "filled", other_job, job),
            machines.submit(stalled),
        ]
    (empty, *warm), alone, (other, filled), stall = (each.result() for each in runs)

    for name in names:
        for report in (*alone, empty, *warm, other, filled, stall):
            assert report[name]["error"] is None, report[name]["error"]
        cold = alone[0][name]["benchmarks"]
        assert cold > 0 or name == "graph_capture", name
        if not (on_gpu and name in SEARCHES):
            assert all(each[name]["benchmarks"] <= cold for each in (empty, filled, stall)), name
        assert [each[name]["benchmarks"] for each in warm] == [0, 0], name
    assert [each[INDUCTOR[-1]]["compiled_choices"] for each in warm] == [0, 0]
    assert [each["warnings"] for each in (empty, *warm, other, filled)] == [[]] * 5
    assert len(stall["warnings"]) == 1
