"""One of two ranks, which wait for each other in each benchmark of a Triton kernel.

usage: two_ranks.py RANK FILE
"""

import datetime
import json
import sys

import no_gpu
import torch
import torch.distributed as distributed
import triton
from user_kernels import double

no_gpu.pretend_for_triton()
distributed.init_process_group(
    "gloo",
    init_method=f"file://{sys.argv[2]}",
    rank=int(sys.argv[1]),
    world_size=2,
    timeout=datetime.timedelta(seconds=60),
)


def slowest_of_all_ranks(call, quantiles):
    times = torch.tensor(no_gpu.Driver.get_benchmarker(triton.runtime.driver.active)(call))
    distributed.all_reduce(times, distributed.ReduceOp.MAX)
    return times.tolist()


def line_up():
    distributed.barrier()


tensor = torch.zeros(4096)
for options in ({"do_bench": slowest_of_all_ranks}, {"pre_hook": lambda *_, **__: line_up()}):
    configs = [triton.Config({"BLOCK": block}) for block in (64, 128)]
    triton.autotune(configs, key=["n"], **options)(double)[(1,)](tensor, tensor, 4096)
distributed.destroy_process_group()
print(json.dumps({"benchmarks": len(no_gpu.benchmarks)}))
