"""Debug switches, and the rules on the server that ask for them.

Only the switches of debug_switches.json are obeyed, whatever a server sends.
"""

import contextlib
import functools
import json
import logging
import os
import re
import socket
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tunebank._errors import TunebankError
from tunebank._messages import messages
from tunebank._settings import Settings
from tunebank._transport import Transport

_AMD_GPUS = Path("/sys/class/kfd/kfd/topology/nodes")
# Tells child processes that they have inherited what the rules ask for.
_ASKED_AT_START = "TUNEBANK_RULES_ASKED"
_PYTHON_START_SECONDS = 2
_INDUCTOR_LOGGER = "torch._inductor.runtime.triton_heuristics"


@functools.cache
def _table() -> dict[str, Any]:
    return dict(json.loads(Path(__file__).with_name("debug_switches.json").read_bytes()))


def distortion() -> str:
    """A setting of this process that slows kernels down, like "AMD_LOG_LEVEL=3", or ""."""
    for switch in _table().values():
        for setting in switch["sets"]:
            value = os.environ.get(setting["variable"], "")
            is_level = setting["value"] == "{}" and "distorts" in switch
            if value and is_level and re.fullmatch(switch["distorts"], value):
                return f"{setting['variable']}={ascii(value)[1:-1][:100]}"
    return ""


def _variables_of(switches: Iterable[str], at_start: bool) -> dict[str, str]:
    variables: dict[str, str] = {}
    for text in switches:
        name, equals, value = text.partition("=")
        switch = _table().get(name)
        if switch is None or switch.get("at_start", False) != at_start:
            continue
        value = value if equals else switch["default"]
        if not re.fullmatch(switch["values"], value):
            continue
        for setting in switch["sets"]:
            variable, after = setting["variable"], setting.get("after")
            before = variables.get(variable, os.environ.get(variable))
            added = setting["value"].replace("{}", value)
            if not (before and after):
                variables[variable] = added
            elif f"{after}{added}{after}" not in f"{after}{before}{after}":
                variables[variable] = f"{before}{after}{added}"
    return variables


@contextlib.contextmanager
def switched_on(switches: Iterable[str]) -> Iterator[None]:
    """Applies, for one tuning, those switches that work in a running process."""
    variables = _variables_of(switches, at_start=False)
    with contextlib.ExitStack() as undo:
        for name, value in variables.items():
            if name in os.environ:
                undo.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                undo.callback(os.environ.pop, name, None)
            os.environ[name] = value
        # PyTorch has read its variable already.
        if "TORCH_LOGS" in variables:
            logger = logging.getLogger(_INDUCTOR_LOGGER)
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.DEBUG)
        yield


def _amd_arch() -> str:
    """The driver's number for the arch of this machine's first AMD GPU, or ""."""
    for node in sorted(_AMD_GPUS.glob("*/properties")):
        with contextlib.suppress(OSError):
            if found := re.search(r"^gfx_target_version ([1-9]\d*)", node.read_text(), re.M):
                return found[1]
    return ""


def obey_rules_at_start(settings: Settings) -> None:
    """Sets the variables that ROCm reads once, as it starts. Elsewhere it does nothing."""
    arch = settings.url and _ASKED_AT_START not in os.environ and _amd_arch()
    if not arch:
        return
    import subprocess

    os.environ[_ASKED_AT_START] = "1"
    # Another process asks, because this one could not fork after using gRPC.
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        asked = subprocess.run(
            [sys.executable, "-m", __name__, arch],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=settings.timeout + _PYTHON_START_SECONDS,
        )
        variables = _variables_of(asked.stdout.decode(errors="replace").split(), at_start=True)
        os.environ.update(variables)
        for name, value in variables.items():
            logging.getLogger("tunebank").warning("tunebank: a debug rule sets %s=%s", name, value)


def _print_switches(arch: str) -> None:
    with contextlib.suppress(TunebankError):
        api = messages()
        request = api.ListDebugRulesRequest(client={"arch": arch, "host": socket.gethostname()})
        found = Transport(Settings.from_environment()).call(
            "ListDebugRules", request, api.DebugRules
        )
        print(*(switch for rule in found.rules for switch in rule.switches))


if __name__ == "__main__":
    _print_switches(sys.argv[1])
