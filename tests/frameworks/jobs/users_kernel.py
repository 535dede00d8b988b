"""A user's autotuned Triton kernel, which one compiled function calls with two sizes."""

import json

import no_gpu
import torch
import triton
import triton.language as tl


@triton.autotune(
    [triton.Config({"BLOCK": block, "MODE": "fast"}) for block in (64, 4096)], key=["n"]
)
@triton.jit
def row_sum(rows, sums, n, BLOCK: tl.constexpr, MODE: tl.constexpr):
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        total += tl.load(rows + tl.program_id(0) * n + columns, mask=columns < n, other=0.0)
    tl.store(sums + tl.program_id(0), tl.sum(total))


def model(short, long):
    short_sums, long_sums = torch.empty(8), torch.empty(8)
    row_sum[(8,)](short, short_sums, 64)
    row_sum[(8,)](long, long_sums, 65536)
    return short_sums, long_sums


no_gpu.pretend_for_inductor()
torch._inductor.config.coordinate_descent_tuning = True
torch.compile(model, fullgraph=True)(torch.randn(8, 64), torch.randn(8, 65536))
print(json.dumps({"benchmarks": len(no_gpu.benchmarks)}))
