"""The Python client, for test_client_cases.py. client_driver.cc is its twin.

It reads its timeout, pause and patience, and then lines of COMMAND KERNEL CONFIG SECONDS:

  lookup  prints the config, "miss" or "error"
  put     prints "stored" or "error"
  tune    prints the config to use; if it tunes, it first prints "tuning" and takes SECONDS
"""

import sys
import time
from dataclasses import replace

import grpc  # noqa: F401 (so that no call pays for the import)
from tunebank import Client, Measurement, Selector, Settings, TunebankError


def obey(client, command, kernel, config, seconds):
    selector, own = Selector(kernel, {"M": 1}, "sm90"), Measurement(config.encode())

    def tune():
        print("tuning", flush=True)
        time.sleep(float(seconds))
        return own

    try:
        if command == "tune":
            return client.get_or_tune(selector, tune).decode()
        if command == "put":
            client.put(selector, own)
            return "stored"
        return client.lookup(selector).config.decode() or "miss"
    except TunebankError:
        return "error"


timeout, pause, patience = map(float, input().split())
client = Client(
    replace(Settings.from_environment(), timeout=timeout, pause=pause, patience=patience)
)
print("ready", flush=True)
for line in sys.stdin:
    print(obey(client, *line.split()), flush=True)
