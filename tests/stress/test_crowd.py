"""Many clients on every door, alone and then beside an upload and a search."""

import asyncio
import os
import random
import resource
import statistics
import subprocess
import time

import grpc
from harness import BIN, EXAMPLES
from test_redis import encode

LONG = bool(os.environ.get("TUNEBANK_TEST_LONG"))
CLIENTS = 1000
# Of each of two phases, which take turns.
ROUNDS, SECONDS = (5, 60) if LONG else (1, 3)


class Crowd:
    """Each client has its own connection, and asks about once a second."""

    def __init__(self, server, api):
        self.server, self.api = server, api
        self.token = server.connection["token"]
        self.times = []

    async def grpc_client(self):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        channel = grpc.aio.insecure_channel(self.server.connection["grpc"], options)
        stub = self.api.stubs.TunebankStub(channel)

        async def ask(m):
            key = {"kernel": "gemm", "signature": f"M={m}", "arch": "sm90"}
            request = self.api.service.LookupRequest(queries=[{"keys": [key]}])
            reply = await stub.Lookup(request, metadata=[("authorization", f"Bearer {self.token}")])
            assert reply.answers[0].config == b"c%d" % m

        return ask, channel.close

    async def redis_client(self):
        reader, writer = await asyncio.open_connection(*self.server.connection["redis"].split(":"))
        writer.write(encode("AUTH", self.token) + encode("SET", "k", "v"))
        assert await reader.readexactly(10) == b"+OK\r\n+OK\r\n"

        async def ask(_):
            writer.write(encode("GET", "k"))
            assert await reader.readexactly(7) == b"$1\r\nv\r\n"

        return ask, writer.drain

    async def web_client(self):
        reader, writer = await asyncio.open_connection(*self.server.connection["http"].split(":"))

        async def ask(m):
            target = f"/entry?kernel=gemm&signature=M={m}&arch=sm90&format=json"
            writer.write(
                f"GET {target} HTTP/1.1\r\nAuthorization: Bearer {self.token}\r\n\r\n".encode()
            )
            assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200")
            assert b'"c%d"' % m in await reader.readline()

        return ask, writer.drain

    async def keep_asking(self, ask, close, rng):
        while self.times is not None:
            started = time.perf_counter()
            await ask(rng.randrange(10_000))
            if self.times is not None:
                self.times.append(time.perf_counter() - started)
            await asyncio.sleep(rng.uniform(0, 2))
        await close()

    async def run(self, heavy_work):
        kinds = [self.grpc_client] * 5 + [self.redis_client] * 4 + [self.web_client]
        tasks = []
        for n in range(CLIENTS):
            ask, close = await kinds[n % len(kinds)]()
            await ask(0)
            tasks.append(asyncio.create_task(self.keep_asking(ask, close, random.Random(n))))
        await asyncio.sleep(2)
        times, memory = {False: [], True: []}, []
        for is_busy in (False, True) * ROUNDS:
            self.times = times[is_busy]
            end = time.monotonic() + SECONDS
            if is_busy:
                await asyncio.gather(*(asyncio.to_thread(work, end) for work in heavy_work))
                memory.append(self.server.megabytes("VmRSS"))
            else:
                await asyncio.sleep(SECONDS)
        self.times = None
        await asyncio.gather(*tasks)
        return times, memory


def test_a_crowd_gets_no_errors_beside_an_upload_and_a_search(server, api, tmp_path):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    server.restart("--trace-budget", "4GB")
    server.push_rows("b", ({"M": m, "config": f"c{m}"} for m in range(10_000)))
    text = (EXAMPLES / "logs/gfx1250_job.log").read_text()
    with (tmp_path / "log").open("w") as log:
        for n in range(400_000 if LONG else 20_000):
            log.write(text.replace("4411", str(n)))

    def repeat(*arguments, statuses=(0,)):
        def work(end):
            while time.monotonic() < end:
                # It stands for another machine, so it yields to the crowd.
                command = ["nice", "-19", BIN / "tunebank", *arguments]
                done = subprocess.run(command, env=server.env, capture_output=True)
                assert done.returncode in statuses, done.stderr

        return work

    upload = repeat("trace", "add", tmp_path / "log")
    search = repeat("trace", "grep", "--regex", r"\d{7} tid", statuses=(1,))
    times, memory = asyncio.run(Crowd(server, api).run([upload, search]))
    quiet, busy = (statistics.quantiles(each, n=100)[-1] * 1000 for each in times.values())
    print(
        f"{sum(map(len, times.values()))} lookups; p99 {quiet:.2f} ms alone, {busy:.2f} ms beside"
    )
    print("resident MiB after each round:", [round(each) for each in memory])
    assert memory[-1] < 1.25 * memory[0] + 50
