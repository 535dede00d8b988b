"""A whole torch.compile that emits and tunes three Triton kernels. "short" drops the first."""

import gc
import json
import sys

import no_gpu
import torch


def model(a, b, c):
    first = () if "short" in sys.argv else ((a.sin() + 1).relu(),)
    return *first, b.softmax(-1), (c * c).sum(-1)


if __name__ == "__main__":
    no_gpu.pretend_for_inductor()
    if "other-hooks" in sys.argv:
        # As a later PyTorch might be: one of the plug-in's parts fits, and the next does not.
        import tunebank.plugins
        from torch._inductor.runtime.triton_heuristics import CachingAutotuner

        CachingAutotuner.coordinate_descent_tuning = lambda self, request: None
        tunebank.plugins.install()
    from torch._dynamo.utils import counters
    from torch._inductor import async_compile, config
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    config.max_autotune_pointwise = True
    if "hip" in sys.argv:
        no_gpu.pretend_rocm()
    if config.compile_threads > 1:
        async_compile.AsyncCompile.warm_pool()
        async_compile.AsyncCompile.wait_pool_ready()
        assert async_compile.AsyncCompile.use_process_pool()
    compiled = torch.compile(model)
    compiled(torch.randn(1 << 20), torch.randn(512, 4096), torch.randn(4096, 256))

    launched = [
        each for each in gc.get_objects() if type(each) is CachingAutotuner and each.launchers
    ]
    kernels = {each.inductor_meta["kernel_name"].rpartition("_")[0]: each for each in launched}
    report = {
        "benchmarks": len(no_gpu.benchmarks),
        "compiles": len(no_gpu.compiles),
        "configs": {name: str(each.launchers[0].config) for name, each in kernels.items()},
        "static": all(each.is_statically_launchable() for each in kernels.values()),
        "hits_at_load": sum(
            each.autotune_cache_info["autotune_cache_state"] == "hit" for each in kernels.values()
        ),
        "graph_hits": counters["inductor"]["fxgraph_cache_hit"],
    }
    print(json.dumps(report))
