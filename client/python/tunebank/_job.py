"""What a process does as it ends: record what it used, or fail for what it missed."""

import base64
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from tunebank._errors import TunebankError
from tunebank._messages import messages
from tunebank._model import Selector
from tunebank._settings import Settings
from tunebank._transport import Transport

_ROWS_A_MESSAGE = 500


def _json_line(selector: Selector, **more: object) -> str:
    stated = {
        "device": selector.device,
        "units": selector.compute_units,
        "toolchain": dict(selector.toolchain),
    } | more
    return json.dumps(
        selector.key_fields() | {k: v for k, v in stated.items() if v}, sort_keys=True
    )


def _config_field(config: bytes) -> dict[str, str]:
    try:
        return {"config": config.decode()}
    except UnicodeDecodeError:
        return {"config_base64": base64.b64encode(config).decode()}


class Job:
    """Collects this process's results and misses, if the settings ask for either."""

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._settings = settings
        self._transport = transport
        self._used: dict[str, tuple[Selector, bytes, float]] = {}
        self._missed: set[str] = set()
        self._process: int | None = None

    def note_used(self, selector: Selector, config: bytes, time_us: float) -> None:
        if self._settings.record:
            self._finish_at_exit()
            self._used[_json_line(selector)] = (selector, config, time_us)

    def note_missed(self, selector: Selector) -> None:
        if self._settings.require_hit:
            self._finish_at_exit()
            self._missed.add(_json_line(selector))

    def _finish_at_exit(self) -> None:
        if self._process == os.getpid():
            return
        self._process = os.getpid()
        self._used, self._missed = {}, set()  # A fork's are its parent's.
        # Unlike atexit, this runs in multiprocessing's children too.
        import multiprocessing.util

        multiprocessing.util.Finalize(None, self._finish, exitpriority=0)

    def _finish(self) -> None:
        if self._used:
            self._record()
        if self._missed:
            print(
                f"tunebank: TUNEBANK_REQUIRE_HIT is set, and {len(self._missed)} missed:",
                file=sys.stderr,
            )
            print(*sorted(self._missed), sep="\n", file=sys.stderr, flush=True)
            sys.stdout.flush()
            os._exit(1)

    def _record(self) -> None:
        try:
            api = messages()
            seconds = self._settings.timeout + len(self._used) / 2000
            self._transport.upload("PushBundle", self._steps(api), api.PushBundleResponse, seconds)
        except TunebankError:
            pass  # It has been warned of.

    def _steps(self, api: Any) -> Iterator[Any]:
        """The results as a JSON Lines file. They displace no winner."""
        step = api.PushBundleRequest
        options = {"id": os.urandom(8).hex(), "mode": "MODE_KEEP", "writer": self._settings.writer}
        yield step(header={"name": self._settings.record, "options": options})
        yield step(part={"file": {"path": "used.jsonl", "format": "jsonl"}})
        used = [self._used[name] for name in sorted(self._used)]
        for start in range(0, len(used), _ROWS_A_MESSAGE):
            text, groups = "", []
            for line, (selector, config, time_us) in enumerate(
                used[start : start + _ROWS_A_MESSAGE], start + 1
            ):
                text += _json_line(selector, **_config_field(config), time_us=time_us) + "\n"
                key = selector.key_fields()
                measurement = {"config": config, "time_us": time_us, "line": line}
                row = {"signature": key.pop("signature"), "measurement": measurement}
                groups.append({**key, "environment": selector.environment_fields(), "rows": [row]})
            yield step(part={"data": text.encode()})
            yield step(part={"results": {"groups": groups}})
        yield step(commit=True)
