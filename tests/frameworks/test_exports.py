"""Cache folders that the real frameworks wrote, pushed and then pulled for them to load."""

import pytest
from machines import Job


@pytest.mark.parametrize(
    "format, script, variables",
    [
        ("triton", "triton_kernel.py", {"TRITON_CACHE_AUTOTUNING": "1"}),
        ("inductor", "inductor_model.py", {}),
    ],
)
def test_a_machine_with_the_pulled_files_runs_no_benchmark(
    server, python, tmp_path, format, script, variables
):
    cache = tmp_path / "cache"

    def benchmarks():
        folders = (
            {"TRITON_CACHE_DIR": cache}
            if format == "triton"
            else {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache / "triton"}
        )
        # Triton's key has the place of the kernel's source.
        folders["TUNEBANK_DATA"] = tmp_path
        return Job(python, script, variables=variables | folders).report()["benchmarks"]

    assert benchmarks() > 0
    server.run("push", cache, "--bundle", "b")
    assert {entry["arch"] for entry in server.json("ls")} == {"sm90"}
    cache.rename(tmp_path / "first")
    server.run("pull", "--format", format, "--out", cache)
    assert benchmarks() == 0
