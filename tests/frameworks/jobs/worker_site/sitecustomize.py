"""Gives Inductor's compile workers the same pretended GPU as their parent."""

import sys

if any("compile_worker" in word or "multiprocessing" in word for word in sys.orig_argv):
    import no_gpu

    no_gpu.pretend_for_inductor()
