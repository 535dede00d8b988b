"""Runs the scripts in jobs/ as if each were on a new machine."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

JOBS = Path(__file__).with_name("jobs")
PACKAGE = Path(__file__).resolve().parents[2] / "client" / "python"
NO_GRAPHS = {f"TORCHINDUCTOR_{cache}_REMOTE_CACHE": "0" for cache in ("FX_GRAPH", "AUTOGRAD")}


def pip(python, command, *arguments):
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([python, "-m", "pip", command, "--quiet", *offline, *arguments], check=True)


def install(python, package, folder):
    """Installs a wheel or a URL into a folder, which it returns."""
    pip(python, "install", "--root-user-action=ignore", "--target", folder, package)
    return folder


def install_wheel(python, folder):
    """The same, for a wheel that it builds."""
    pip(python, "wheel", "--wheel-dir", folder, shutil.copytree(PACKAGE, folder / "source"))
    [wheel] = folder.glob("*.whl")
    return install(python, wheel, folder / "site")


class Job:
    """One run of a script, with empty caches. `site` makes the plug-ins available."""

    def __init__(self, python, script, *arguments, site=None, variables=None):
        self.home = Path(tempfile.mkdtemp(prefix="tunebank-job-"))
        ours = ("TUNEBANK_", "TORCH", "TRITON_", "PYTHON")
        environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)} | {
            "PYTHONPATH": os.pathsep.join(str(each) for each in (JOBS, site) if each),
            "TUNEBANK_DATA": str(self.home),
            "TORCHINDUCTOR_CACHE_DIR": str(self.home / "inductor"),
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "TRITON_CACHE_DIR": str(self.home / "triton"),
        }
        self.process = subprocess.Popen(
            [
                *(python if isinstance(python, list) else [python]),
                JOBS / script,
                *map(str, arguments),
            ],
            env=environment | (variables or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def report(self, status=0):
        """What the script printed last, with its `stderr` and Tunebank's `warnings`."""
        try:
            out, err = self.process.communicate(timeout=600)
        finally:
            self.process.kill()
            shutil.rmtree(self.home, ignore_errors=True)
        assert self.process.returncode == status, err
        warnings = [line for line in err.splitlines() if line.startswith("tunebank:")]
        return json.loads(out.splitlines()[-1] if out else "{}") | {
            "stderr": err,
            "warnings": warnings,
        }
