"""Runs workloads, and reports for each its benchmarks and its error, if it had one.

usage: workloads.py [other] NAME...

"other" makes it a different job: the same kernels with other sizes and constants. With REAL_GPU=1
it runs on the GPU, and compares each output with eager mode's.
"""

import contextlib
import inspect
import json
import os
import sys
import traceback
from unittest import mock

REAL_GPU = os.environ.get("REAL_GPU") == "1"
if not REAL_GPU:
    import no_gpu

    no_gpu.pretend_for_inductor()

import torch  # noqa: E402
import triton  # noqa: E402
from torch._dynamo.convert_frame import input_codes  # noqa: E402
from torch._inductor import config, select_algorithm  # noqa: E402
from torch._inductor.runtime.triton_heuristics import CachingAutotuner  # noqa: E402
from triton.runtime import Autotuner  # noqa: E402
from user_kernels import double, scores  # noqa: E402

IS_OTHER = "other" in sys.argv
N = 1024 if IS_OTHER else 4096
benchmarks = []


def count_calls(owner, name):
    original = getattr(owner, name)

    def counted(*args, **kwargs):
        benchmarks.append(args[0])
        return original(*args, **kwargs)

    counted.__signature__ = inspect.signature(original)
    setattr(owner, name, counted)


def randn(*shape, dtype=torch.float32):
    return torch.randn(*shape, dtype=dtype, device="cuda" if REAL_GPU else "cpu")


def check(actual, expected):
    """Without a GPU, launches do nothing."""
    if REAL_GPU:
        torch.testing.assert_close(actual, expected, atol=0.1, rtol=0.02)


def compile_and_check(function, *inputs, **options):
    """Leaves out the options that this PyTorch lacks."""
    options = {name: value for name, value in options.items() if hasattr(config, name)}
    check(torch.compile(function, options=options, dynamic=False)(*inputs), function(*inputs))


def blocks(*sizes):
    return [triton.Config({"BLOCK": size}) for size in sizes]


def grid(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)


def launch_double(kernel, n):
    source = randn(n)
    target = torch.empty_like(source)
    kernel[grid(n)](source, target, n)
    return source, target


def check_double(kernel, n):
    source, target = launch_double(kernel, n)
    check(target, 2 * source)


def fused_kernels():
    compile_and_check(
        lambda a, b: ((a.sin() + 1).relu(), (b * b).sum(-1)),
        randn(N * 64),
        randn(256, N),
        max_autotune_pointwise=True,
    )


def coordinate_descent():
    compile_and_check(lambda a: a.cos() * 3, randn(N), coordinate_descent_tuning=True)


def combo_kernel():
    compile_and_check(
        lambda a, b: (a.tanh(), b.sigmoid()),
        randn(N),
        randn(N // 2),
        combo_kernels=True,
        combo_kernel_per_subkernel_blocks=True,
        max_autotune_pointwise=True,
    )
    assert len(set(benchmarks)) <= 1, "the two kernels were not combined"


def users_kernel_in_a_graph():
    kernel = triton.autotune(blocks(128, 512), key=["n"])(double)

    def model(source):
        target = torch.empty_like(source)
        kernel[grid(N)](source, target, N, EVEN=True)
        return target

    source = randn(N)
    check(torch.compile(model, fullgraph=True)(source), 2 * source)


def gemm_with_a_choice_that_does_not_compile():
    caller = select_algorithm.TritonTemplateCaller
    precompile, seen = caller.precompile, []

    def fail_the_narrowest(choice):
        seen.append(choice)
        if "BLOCK_K=16," in choice.description:
            raise RuntimeError("this choice does not compile")
        precompile(choice)

    with (
        mock.patch.object(caller, "precompile", fail_the_narrowest),
        config.patch({"test_configs.max_mm_configs": 3}),
    ):
        side = N // 32
        inputs = randn(side, side), randn(side, side)
        compile_and_check(torch.mm, *inputs, max_autotune=True, max_autotune_gemm_backends="TRITON")
    return {"compiled_choices": len(seen)}


def constant_outside_the_key():
    head, n = 32 if IS_OTHER else 256, 512
    kernel = triton.autotune(blocks(16, 128), key=["n"])(scores)
    queries, keys = randn(n, head, dtype=torch.float16), randn(16, head, dtype=torch.float16)
    out = randn(n, 16)
    kernel[grid(n)](queries, keys, out, n, HEAD=head)
    check(out, queries.float() @ keys.float().T)


def state_after_tuning():
    even = triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
    resets = []
    kernel = triton.autotune(
        blocks(64, 256),
        key=["n"],
        prune_configs_by={"early_config_prune": lambda configs, *_, **__: iter(configs)},
        pre_hook=lambda arguments, reset_only=False: resets.append(reset_only),
    )(even(double))
    check_double(kernel, N)
    assert resets[-1] and kernel.bench_time >= 0
    timings = kernel.configs_timings
    assert set(timings) == set(kernel.configs)
    assert min(timings, key=timings.get) == kernel.best_config
    assert all(0 < median < float("inf") for median, _, _ in timings.values())


def graph_capture():
    """The machine's own disk cache has the result, and the first launch is captured."""
    earlier, kernel = (
        triton.autotune(blocks(32, 1024), key=["n"], cache_results=True)(double) for _ in range(2)
    )
    with mock.patch.object(
        Autotuner, "check_disk_cache", inspect.unwrap(Autotuner.check_disk_cache)
    ):
        launch_double(earlier, N)
    benchmarks.clear()
    graph = torch.cuda.CUDAGraph() if REAL_GPU else None
    with torch.cuda.graph(graph) if REAL_GPU else no_gpu.capturing():
        source, target = launch_double(kernel, N)
    if REAL_GPU:
        graph.replay()
    check(target, 2 * source)


def graph_break():
    kernel = triton.autotune(blocks(16, 2048), key=["n"])(double)

    @torch.compiler.disable(recursive=False)
    def eagerly(source, target):
        kernel.run(source, target, N, grid=grid(N), warmup=False)

    source, target = randn(N), randn(N)
    torch.compile(lambda: eagerly(source, target), backend="eager")()
    check(target, 2 * source)
    traced = {code().co_filename for code in input_codes.seen if code()}
    assert not [file for file in traced if "/site/tunebank/" in file or "/grpc/" in file], traced


count_calls(CachingAutotuner, "bench")
count_calls(Autotuner, "_bench")
count_calls(select_algorithm.TritonTemplateCaller, "benchmark")
report = {}
for name in (word for word in sys.argv[1:] if word != "other"):
    benchmarks.clear()
    report[name] = {"error": None}
    try:
        with contextlib.redirect_stdout(sys.stderr):
            report[name] |= globals()[name]() or {}
    except Exception:
        report[name]["error"] = traceback.format_exc(limit=-5)
    report[name]["benchmarks"] = len(benchmarks)
print(json.dumps(report))
