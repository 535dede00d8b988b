"""Lets real Triton and Inductor compile and tune for a GPU that is not there.

Code generation, compiling and every cache are real. Launches do nothing, and times are made up.
PRETEND_ARCH, PRETEND_DEVICE and PRETEND_INDEX describe the GPU; PRETEND_NOISE changes the times.
PRETEND_STATIC=1 turns on Inductor's static launcher, which a real NVIDIA GPU has by default.
"""

import contextlib
import itertools
import os
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

# conda keeps ptxas beside Python.
if (ptxas := Path(sys.executable).with_name("ptxas")).exists():
    os.environ.setdefault("TRITON_PTXAS_PATH", str(ptxas))
STATIC = os.environ.get("PRETEND_STATIC", "0")
os.environ["TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER"] = STATIC

import torch  # noqa: E402
import triton  # noqa: E402
from triton.backends.compiler import GPUTarget  # noqa: E402

ARCH = os.environ.get("PRETEND_ARCH", "sm90")
UNITS = 132
if ARCH.startswith("sm"):
    TARGET = GPUTarget("cuda", int(ARCH[2:]), 32)
else:
    TARGET = GPUTarget("hip", ARCH, 64 if ARCH.startswith("gfx9") else 32)

benchmarks = []
compiles = []


def made_up_milliseconds(name):
    benchmarks.append(name)
    cost = 0.5 if "waves_per_eu" in name else 1  # So that a descent on ROCm keeps it.
    return cost + zlib.crc32(f"{name}{os.environ.get('PRETEND_NOISE')}".encode()) / 2**34


def nothing(*args, **kwargs):
    return 0


class Driver:
    utils = SimpleNamespace(
        get_device_properties=lambda device: {"max_shared_mem": 65536},
        load_binary=lambda *args: ("module", "function", 32, 0, 1024),
    )
    get_current_device = get_current_stream = nothing
    launched = None

    def get_current_target(self):
        return TARGET

    def launcher_cls(self, source, metadata):
        def launch(*args, **kwargs):
            self.launched = metadata

        return launch

    def get_benchmarker(self):
        def benchmark(call, **options):
            call()
            # The more shared memory a tile takes, the faster it is.
            speed = 1 + self.launched.shared / 1024
            return [made_up_milliseconds(self.launched.hash) / speed] * 3

        return benchmark


class StaticLauncher:
    """Stands for PyTorch's calls to the CUDA driver, and refuses what that would."""

    loaded = set()
    handles = itertools.count(1)

    @classmethod
    def _load_kernel(cls, path, *args):
        assert os.path.exists(path)
        cls.loaded.add(handle := next(cls.handles))
        module = (handle,) if torch.__version__ >= "2.13" else ()
        return *module, handle, 32, 0

    @classmethod
    def _unload_kernel(cls, handle):
        cls.loaded.remove(handle)

    @classmethod
    def _launch_kernel(cls, handle, *args):
        assert handle in cls.loaded, "the kernel has been unloaded"


@contextlib.contextmanager
def capturing():
    """As during the capture of a CUDA graph."""
    refusal = RuntimeError("operation not permitted when stream is capturing")
    with mock.patch.multiple(
        torch.cuda,
        is_initialized=lambda: True,
        is_current_stream_capturing=lambda: True,
        synchronize=mock.Mock(side_effect=refusal),
    ):
        yield


def pretend_for_triton():
    triton.runtime.driver.set_active(Driver())
    triton.knobs.compilation.listener = lambda **event: event["cache_hit"] or compiles.append(1)
    name = os.environ.get("PRETEND_DEVICE", "NVIDIA H200")
    properties = SimpleNamespace(name=name, major=9, minor=0, multi_processor_count=UNITS)
    torch.cuda.get_device_properties = lambda index=None: properties


def pretend_rocm():
    """Makes coordinate descent try the option that it has only on ROCm."""
    from torch._inductor.runtime.coordinate_descent_tuner import CoordescTuner

    start = CoordescTuner.__init__

    def on_rocm(tuner, *args, **kwargs):
        start(tuner, *args, **kwargs)
        tuner.inductor_meta = tuner.inductor_meta | {"is_hip": True}

    CoordescTuner.__init__ = on_rocm


def pretend_for_inductor():
    """Makes Inductor emit Triton kernels for tensors on the CPU."""
    pretend_for_triton()
    absent = SimpleNamespace(supports_target=nothing, is_active=nothing)
    triton.backends.backends["cpu"] = SimpleNamespace(compiler=absent, driver=absent)
    from torch._inductor import config, scheduler
    from torch._inductor.runtime import hints, triton_helpers, triton_heuristics

    config.cpu_backend = "triton"
    # Inductor's own grouping passes over the CPU's nodes.
    scheduler.ForeachKernelSchedulerNode.set_group_algorithm_for_combo_kernels(
        scheduler.Scheduler._topological_sort_nodes
    )
    device = hints.DeviceProperties(
        type=TARGET.backend,
        index=int(os.environ.get("PRETEND_INDEX", 0)),
        multi_processor_count=UNITS,
        cc=TARGET.arch,
        major=9,
        regs_per_multiprocessor=65536 if STATIC == "1" else None,
        max_threads_per_multi_processor=2048,
        warp_size=TARGET.warp_size,
    )
    if "max_threads_per_block" in device._fields:
        device = device._replace(max_threads_per_block=1024)
    torch._C._StaticCudaLauncher = StaticLauncher
    hints.DeviceProperties.create = classmethod(lambda cls, _: device)
    triton_helpers.set_driver_to_gpu = triton_helpers.set_driver_to_cpu = nothing
    calls = [
        "exchange_device",
        "maybe_exchange_device",
        "synchronize",
        "current_device",
        "get_raw_stream",
    ]
    autotuner = triton_heuristics.CachingAutotuner
    autotuner.get_device_interface = lambda self: SimpleNamespace(**dict.fromkeys(calls, nothing))

    def bench(self, launcher, *args, **kwargs):
        if STATIC == "1":
            # PyTorch 2.8 passes constants as arguments too.
            complete = getattr(self, "_get_args_with_constexprs", lambda args, launcher: args)
            launcher(*complete(args, launcher), **kwargs, stream=0)
        return made_up_milliseconds(str(launcher.config))

    autotuner.bench = bench
