"""Compiles for this CPU, with nothing pretended. "gemm" tunes a matrix product for real."""

import json
import sys

import torch
from torch._dynamo.utils import counters
from torch._inductor import config, remote_cache

# Building these takes longer than the one kernel that would use them.
config.cpp_cache_precompile_headers = False
layer = torch.nn.Linear(128, 256).eval()
inputs = torch.randn(64, 128)
with torch.no_grad():
    config.freezing = config.max_autotune = "gemm" in sys.argv
    torch.testing.assert_close(torch.compile(layer)(inputs), layer(inputs))

hits = {name: stat.hit for name, stat in remote_cache.cache_stats._stats.items()}
print(json.dumps({"gemm_tunings": counters["inductor"]["select_algorithm_autotune"], "hits": hits}))
