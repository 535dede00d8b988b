"""Runs triton.autotune on a kernel whose text the arguments vary."""

import json
import os
import runpy
import sys
from pathlib import Path

import no_gpu
import torch

SOURCE = """
import triton
import triton.language as tl
{padding}
@triton.jit
def times(x):
    return x * {factor}

@triton.autotune([triton.Config({{"BLOCK": block}}) for block in {blocks}], key=["n"])
@triton.jit
def scale(source, target, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK >= 32, "the block is too small")
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + i, times(tl.load(source + i, mask=i < n)), mask=i < n)
"""

BLOCKS = {"candidates": (16, 128, 256), "hopeless": (8, 16)}

no_gpu.pretend_for_triton()
if "other-hooks" in sys.argv:
    # As a later Triton might be, before the plug-in meets it.
    import triton.runtime.autotuner
    import tunebank.plugins

    triton.runtime.autotuner.Autotuner.check_disk_cache = lambda self, request: None
    tunebank.plugins.install()

file = Path(os.environ["TUNEBANK_DATA"], "kernels.py")
file.write_text(
    SOURCE.format(
        padding="\n" * 20 if "moved" in sys.argv else "",
        factor=3 if "edited" in sys.argv else 2,
        blocks=next((BLOCKS[word] for word in sys.argv if word in BLOCKS), (16, 128, 256, 512)),
    )
)
scale = runpy.run_path(file)["scale"]
tensor = torch.zeros(4096, dtype=torch.float16)
scale[(1,)](tensor, tensor, 4096)
print(
    json.dumps({"benchmarks": len(no_gpu.benchmarks), "block": scale.best_config.kwargs["BLOCK"]})
)
