"""A matrix product under max-autotune, which chooses among Triton templates."""

import json

import no_gpu
import torch

no_gpu.pretend_for_inductor()
from torch._dynamo.utils import counters  # noqa: E402
from torch._inductor import config  # noqa: E402

config.max_autotune = True
config.max_autotune_gemm_backends = "TRITON"
config.test_configs.max_mm_configs = 2
torch.compile(torch.mm)(torch.randn(64, 64), torch.randn(64, 64))
print(json.dumps({"gemm_tunings": counters["inductor"]["select_algorithm_autotune"]}))
