"""One table of cases about outages, failover and leases, which both clients must pass."""

import contextlib
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from faults import Relay
from harness import BIN, ROOT, wait_until

pytestmark = pytest.mark.rocksdb
DRIVERS = {
    "c++": [BIN / "client_driver"],
    "python": [sys.executable, Path(__file__).with_name("client_driver.py")],
}

# The kernel "known" has the config "kept". Calls time out after 1 s. A step is one of:
#   WHO COMMAND -> REPLY...   a client's call; client_driver.py has the commands
#   WHO COMMAND               the same, without waiting for its reply
#   WHO -> REPLY...           the next replies
#   WHO recovers              its lookups come to hit again
#   WHO is quick              200 tunings do not wait for the server
#   WHO is killed
#   server N STATE [SECONDS]  see Relay; after SECONDS it is up again
#   server N swallows TEXT
CASES = {
    "a stall shorter than two timeouts is waited out": """
        server 0 stalled 1.3
        a tune known own -> kept
    """,
    "so is a restart": """
        a lookup known -> kept
        server 0 down 0.5
        a tune known own -> kept
    """,
    "a result that meets a short stall is stored all the same": """
        a tune new first 0.5 -> tuning
        server 0 stalled 1.7
        a -> first
        b lookup new -> first
    """,
    "a long stall is paid for once": """
        server 0 stalled
        a tune known own -> tuning own
        a is quick
        server 0 up
        a recovers
    """,
    "a server that was never up is not waited for, but is found": """
        server 0 down
        a is quick
        server 0 up
        a recovers
    """,
    "the client recovers from every outage": 3
    * """
        server 0 stalled
        a lookup known -> error
        server 0 up
        a recovers
        server 0 down
        a lookup known -> error
        server 0 up
        a recovers
    """,
    "a server that answers only probes is left alone": """
        server 0 swallows cursed
        a tune cursed own -> tuning own
        a tune cursed own -> tuning own
        a is quick
    """,
    "a dead server is passed over": """
        server 0 down
        server 1 up
        a lookup known -> kept
        server 0 up
        server 1 down
        a tune new first -> tuning first
        b lookup new -> first
    """,
    "a stalled server is passed over": """
        server 0 stalled
        server 1 up
        a tune known own -> kept
        server 0 up
        server 1 stalled
        a tune known own -> kept
    """,
    "one client tunes, and the other waits": """
        a tune new first 1 -> tuning
        b tune new second -> first
    """,
    "a waiter keeps waiting through a short stall": """
        a tune new first 2.5 -> tuning
        b tune new second
        server 0 stalled 1.3
        b -> first
    """,
    "a lease outlasts its holder's tuning": """
        a tune new first 6 -> tuning
        b tune new second -> first
    """,
    "a dead holder's lease passes on": """
        a tune new first 99 -> tuning
        a is killed
        b tune new second -> tuning second
    """,
    "a waiter runs out of patience, and the holder agrees with it": """
        a tune new first 2 -> tuning
        impatient tune new second -> tuning second
        a -> second
    """,
    "a reader makes nobody wait, and goes on reading": """
        reader tune new first 2 -> tuning
        a tune new second -> tuning second
        reader -> first
        reader put other first -> error
        reader lookup known -> kept
    """,
}


class Driver:
    def __init__(self, command, environment, patience):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, text=True, bufsize=1
        )
        print(1, 3600, patience, file=self.process.stdin)
        assert self.read() == "ready"

    def send(self, command, kernel, config="-", seconds=0):
        print(command, kernel, config, seconds, file=self.process.stdin)

    def read(self):
        return self.process.stdout.readline().strip()

    def hits(self):
        self.send("lookup", "known")
        return self.read() == "kept"

    def close(self):
        self.process.kill()
        self.process.communicate()


def take_clients_step(client, words):
    if words == ["recovers"]:
        wait_until(client.hits, "the client recovers", seconds=10)
    elif words == ["is", "quick"]:
        started = time.monotonic()
        for _ in range(200):
            client.send("tune", "cursed", "own")
            assert [client.read(), client.read()] == ["tuning", "own"]
        assert time.monotonic() - started < 1, "it waited for a timeout"
    elif words == ["is", "killed"]:
        client.process.kill()
    else:
        call, _, replies = " ".join(words).partition("->")
        if call:
            client.send(*call.split())
        assert [client.read() for _ in replies.split()] == replies.split()


def take_servers_step(relay, state, argument=None):
    if state == "swallows":
        relay.swallowed = argument.encode()
        return
    relay.become(state)
    if argument:
        threading.Timer(float(argument), relay.become, ["up"]).start()


@pytest.mark.parametrize("language", DRIVERS)
@pytest.mark.parametrize("case", CASES)
def test_case(server, language, case):
    steps = [line.split() for line in CASES[case].splitlines() if line.strip()]
    server.run(
        "put", "--kernel", "known", "--signature", "M=1", "--arch", "sm90", "--config", "kept"
    )
    with contextlib.ExitStack() as stack:
        relays = [
            stack.enter_context(contextlib.closing(Relay(server.connection["grpc"])))
            for _ in range(2 if "server 1" in CASES[case] else 1)
        ]
        clients = {}
        for name in {step[0] for step in steps} - {"server"}:
            environment = server.env | server.json("env", *["--read-only"] * (name == "reader"))
            environment["TUNEBANK_URL"] = "grpc://" + ",".join(each.address for each in relays)
            environment["PYTHONPATH"] = str(ROOT / "client" / "python")
            driver = Driver(DRIVERS[language], environment, 0.1 if name == "impatient" else 60)
            clients[name] = stack.enter_context(contextlib.closing(driver))
        for who, *words in steps:
            if who == "server":
                take_servers_step(relays[int(words[0])], *words[1:])
            else:
                take_clients_step(clients[who], words)
