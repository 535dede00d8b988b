"""Runs the real tunebankd and tunebank."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import termios
import time
from pathlib import Path

import tunebank

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("TUNEBANK_TEST_BIN", ROOT / "build" / "bin"))
EXAMPLES = ROOT / "examples"
GEMM = ("--kernel", "gemm", "--signature", "M=128,N=256", "--arch", "sm90")


def gemm(m, arch="sm90"):
    """The selector of a row of Server.push_rows."""
    return ("--kernel", "gemm", "--signature", f"M={m}", "--arch", arch)


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.01)


def files_in(folder):
    """The content of each file below a folder, by relative path, but for a pull's own list."""
    files = [p for p in folder.rglob("*") if p.is_file() and p.name != ".tunebank-pull"]
    return {str(p.relative_to(folder)): p.read_bytes() for p in files}


def read_terminal(primary):
    shown = b""
    # An error is how Linux says that the other end has closed.
    with open(primary, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while piece := terminal.read(65536):
            shown += piece
    return shown.decode()


def on_a_terminal(server, *arguments):
    """What the CLI writes to a terminal of 100 columns."""
    primary, secondary = pty.openpty()
    termios.tcsetwinsize(secondary, (24, 100))
    process = server.spawn(*arguments, stdout=secondary, stderr=secondary)
    os.close(secondary)
    shown = read_terminal(primary)
    assert process.wait() in (0, 1)
    return shown


def daemon_command(data, grpc="127.0.0.1:0", redis="127.0.0.1:0", http="127.0.0.1:0"):
    return [BIN / "tunebankd", "--data", data, "--grpc", grpc, "--redis", redis, "--http", http]


class Server:
    """A tunebankd on free loopback ports, and the CLI pointed at it."""

    def __init__(self, folder, *flags, storage=""):
        self.flags = flags
        self.storage = ["--storage", storage] if storage else []
        self.data = folder / "data"
        self.log = folder / "tunebankd.log"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("TUNEBANK_")}
        self.env |= {"TUNEBANK_DATA": str(self.data), "XDG_STATE_HOME": str(folder / "state")}
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    def start(self, **addresses):
        announcement = self.data / "connection.json"
        announcement.unlink(missing_ok=True)
        with self.log.open("ab") as log:
            command = [
                *daemon_command(self.data, **addresses),
                *self.storage,
                *map(str, self.flags),
            ]
            self.process = subprocess.Popen(command, stderr=log)
        wait_until(lambda: announcement.exists() or self.process.poll() is not None, "it starts")
        assert self.process.poll() is None, self.log.read_text()
        self.connection = json.loads(announcement.read_text())

    def restart(self, *flags):
        assert self.stop() == 0
        self.flags = flags
        self.start()

    def token(self, name, role, *flags):
        """A new token, as the variables of a client that uses it."""
        return {
            "TUNEBANK_TOKEN": self.json("token", "create", name, "--role", role, *flags)["token"]
        }

    def megabytes(self, field="VmHWM"):
        """Its peak memory, or another field of its status."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(timeout=60)

    def spawn(self, *arguments, env=None, **options):
        """Starts the CLI."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [BIN / "tunebank", *map(str, arguments)]
        return subprocess.Popen(command, env=self.env | (env or {}), **options)

    def run(self, *arguments, status=0, env=None, text=True):
        """Runs the CLI, which must exit with `status`."""
        process = self.spawn(*arguments, env=env, text=text)
        out, err = process.communicate(timeout=300)
        assert process.returncode == status, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def push_examples(self):
        trace = EXAMPLES / "tuning.log"
        return self.json("push", EXAMPLES / "bundle", "--bundle", "example", "--trace", trace)

    def push_rows(self, bundle, rows, *flags, **options):
        """Pushes JSON Lines rows, in which "M" stands for a gemm of that size on sm90."""
        file = self.data.with_name("rows.jsonl")
        with file.open("w") as lines:
            for row in map(dict, rows):
                key = {"kernel": "gemm", "signature": f"M={row.pop('M', 1)}", "arch": "sm90"}
                print(json.dumps(key | row), file=lines)
        return self.json("push", file, "--bundle", bundle, *flags, **options)

    def winners(self, *flags):
        """The config of each entry, or None."""
        return [(each["winner"] or {}).get("config") for each in self.json("ls", *flags)]

    def settings(self, **others):
        """For the Python client."""
        url, token = "grpc://" + self.connection["grpc"], self.connection["token"]
        return tunebank.Settings(url, token, **{"timeout": 30} | others)
