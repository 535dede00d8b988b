"""`tunebank run`, and the debug rules that it and the Python client obey."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time

import pytest
from faults import FULL, broken
from harness import BIN, GEMM, ROOT, wait_until

SPILLING_KERNEL = """
extern "C" __global__ void __launch_bounds__(1024, 2) hoard(float* x, int n) {
  float kept[96];
#pragma unroll
  for (int i = 0; i < 96; ++i) kept[i] = x[threadIdx.x + i * n];
  for (int step = 0; step < n; ++step)
#pragma unroll
    for (int i = 0; i < 96; ++i) kept[i] = kept[i] * kept[(i + 7) % 96] + x[step];
#pragma unroll
  for (int i = 0; i < 96; ++i) x[threadIdx.x + i * n] = kept[i];
}
static_assert(CUTLASS_DEBUG_TRACE_LEVEL == 2);
"""


def newest_trace(server):
    return server.json("trace", "show", server.json("trace", "ls")[0]["id"])


def text_of(server, trace):
    return server.run("trace", "cat", trace["id"]).stdout


def variables_under(server, *flags, env=None):
    dump = "import json, os; print(json.dumps(dict(os.environ)))"
    return json.loads(server.run("run", *flags, "--", sys.executable, "-c", dump, env=env).stdout)


def test_real_nvcc_shows_its_spill(server, tmp_path):
    nvcc = os.environ.get("TUNEBANK_TEST_NVCC")
    if not nvcc:
        pytest.skip("install nvcc or micromamba, and run ./dev test")
    (tmp_path / "k.cu").write_text(SPILLING_KERNEL)
    build = [nvcc, "-arch=sm_90", "-cubin", tmp_path / "k.cu", "-o", tmp_path / "k.cubin"]
    done = server.run("run", "--debug", "ptxas,cutlass=2", *GEMM, "--", *build)
    stores = re.search(r"(\d+) bytes spill stores", done.stderr)[1]
    [entry] = server.json("ls", "--finding", "spill", "--arch", "sm90")
    assert int(stores) > 0
    assert entry["finding"]["kernel"] == "hoard"
    assert entry["finding"]["summary"].startswith(f"{stores} bytes of spill stores")


def test_switches_set_their_variables(server):
    switches = "cutlass=2,hsakmt,amd=3,nvfuser=fusion_ir,nvfuser=kernel_ir,ptxas,inductor,triton"
    found = variables_under(server, "--debug", switches, env={"TORCH_LOGS": "recompiles"})
    assert (
        found.items()
        >= {
            "CUTLASS_DEBUG_TRACE_LEVEL": "2",
            "NVCC_APPEND_FLAGS": "-DCUTLASS_DEBUG_TRACE_LEVEL=2 -Xptxas -v",
            "HSAKMT_DEBUG_LEVEL": "4",
            "AMD_LOG_LEVEL": "3",
            "NVFUSER_DUMP": "fusion_ir,kernel_ir",
            "TORCH_LOGS": "recompiles,+torch._inductor.runtime.triton_heuristics",
            "TRITON_PRINT_AUTOTUNING": "1",
        }.items()
    )
    assert newest_trace(server)["switches"] == switches.split(",")


@pytest.mark.parametrize(
    "switch", ["LD_PRELOAD=x", "amd=9", "cutlass=1 -o/x", "nvfuser=", "amd=3\n"]
)
def test_other_switches_and_values_are_refused(server, switch):
    assert server.run("run", "--debug", switch, "--", "echo", "ran", status=2).stdout == ""
    server.run("debug", "on", switch, status=2)


def test_input_output_arguments_and_status_pass_through(server):
    script = 'cat; printf "%s|" "$@"; printf "\\033[1m\\377" >&2; exit 7'
    words = ["[a,b]", "", "--json", "--", "two words"]
    process = server.spawn("run", "--", "sh", "-c", script, "sh", *words, stdin=subprocess.PIPE)
    out, err = process.communicate(b"typed\n")
    assert (process.returncode, out) == (7, b"typed\n[a,b]||--json|--|two words|")
    assert err.startswith(b"\x1b[1m\xfftunebank: trace ")
    assert newest_trace(server)["findings"][0]["summary"] == "the command exited with 7"
    assert "absent-program" in server.run("run", "--", "absent-program", status=127).stderr


def test_a_crash_leaves_its_trace_and_its_signal(server):
    crash = "import os; print('last words'); os.abort()"
    server.run("run", *GEMM, "--", sys.executable, "-c", crash, status=-signal.SIGABRT)
    trace = newest_trace(server)
    assert text_of(server, trace).startswith("last words\n")
    assert (trace["state"], trace["finding_counts"]) == ("complete", {"crash": 1})


def start_waiting_command(server):
    script = (
        'trap "echo caught; exit 5" TERM; echo first; while read -r line; do echo "$line"; done'
    )
    process = server.spawn("run", "--", "bash", "-c", script, stdin=subprocess.PIPE, bufsize=0)
    wait_until(lambda: any(each["lines"] for each in server.json("trace", "ls")), "it streams")
    return process


def test_a_live_trace_is_followed_and_a_signal_is_passed_on(server):
    process = start_waiting_command(server)
    trace = newest_trace(server)
    assert trace["state"] == "live"
    follower = server.spawn("trace", "cat", trace["id"], "--follow")
    assert follower.stdout.readline() == b"first\n"
    process.stdin.write(b"second\n")
    assert follower.stdout.readline() == b"second\n"
    assert server.json("trace", "grep", "second")[0]["line"] == 2
    process.terminate()
    assert process.wait() == 5
    assert follower.communicate()[0] == b"caught\ntunebank run: the command exited with 5\n"
    assert server.json("stats")["trace_bytes"] == newest_trace(server)["size_bytes"]


def test_what_was_streamed_outlives_run_itself(server):
    process = start_waiting_command(server)
    process.kill()
    process.communicate()
    wait_until(lambda: newest_trace(server)["state"] == "cut", "the server notices")
    assert text_of(server, newest_trace(server)) == "first\n"


def test_a_new_trace_takes_over_after_the_server_crashed(server):
    process = start_waiting_command(server)
    server.stop(signal.SIGKILL)
    server.start(grpc=server.connection["grpc"])
    process.communicate(b"second\n")
    wait_until(lambda: server.json("trace", "ls")[1]["state"] == "cut", "the old one is cut")
    new, old = server.json("trace", "ls")
    assert text_of(server, old) == "first\n"
    assert (new["state"], text_of(server, new)) == ("complete", "first\nsecond\n")


@pytest.mark.parametrize("fault", ["down", "hung", "wrong token", FULL])
def test_a_failing_server_neither_fails_nor_stalls_the_command(server, fault, tmp_path):
    # It can end only if nothing waits for the server to read.
    script = f"head -c 200000000 /dev/zero; touch {tmp_path}/ended"
    with broken(server, fault) as variables:
        process = server.spawn(
            "run", "--", "sh", "-c", script, env=variables, stdout=subprocess.DEVNULL
        )
        err = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and (tmp_path / "ended").exists()
    assert err.count(b"tunebank:") == 1 and b"the trace is missing or incomplete" in err


def test_a_process_left_behind_keeps_its_output(server):
    script = "(sleep 1.5; echo late) & echo early"
    assert server.run("run", "--", "sh", "-c", script).stdout == "early\nlate\n"
    assert text_of(server, newest_trace(server)) == "early\n"


def test_the_output_of_a_tee_is_waited_for(server):
    server.run("run", "--", "bash", "-c", "exec > >(sleep 0.1; cat); seq 20000")
    assert newest_trace(server)["lines"] == 20000


def test_a_signal_to_the_whole_group_arrives_once(server):
    script = """
import signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready")
signal.sigwait([signal.SIGINT])
print(signal.sigtimedwait([signal.SIGINT], 0.3))
"""
    process = server.spawn("run", "--", sys.executable, "-c", script, start_new_session=True)
    assert process.stdout.readline() == b"ready\n"
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate()[0] == b"None\n"


def test_a_stalled_or_failing_reader_is_not_hidden(server):
    process = server.spawn("run", "--", "yes")
    process.stdout.read(1)
    process.terminate()
    assert process.wait(timeout=30) == -signal.SIGTERM
    with open("/dev/full", "wb") as full:
        process = server.spawn("run", "--", "echo", "hi", stdout=full)
    assert b"No space left" in process.communicate()[1] and process.returncode == 1


def test_rules_reach_only_matching_clients_and_expire(server):
    host = socket.gethostname()[:2] + "*"
    scope = ("--arch", "sm_90a", "--kernel", "ge*")
    rule = server.json("debug", "on", *scope, "--host", host, "hsakmt=6", "--for", "2h")
    server.run("debug", "on", *scope, "--host", "no-such-*", "amd=1")
    assert len(server.json("debug", "ls")) == 2

    def level(*flags):
        found = variables_under(server, *flags)
        assert "AMD_LOG_LEVEL" not in found
        return found.get("HSAKMT_DEBUG_LEVEL")

    assert level(*GEMM) == level("--arch", "sm90") == "6"
    assert level(*GEMM, "--debug", "hsakmt=3") == "3"
    assert level(*GEMM[:-1], "sm80") is level("--kernel", "conv", *GEMM[2:]) is level() is None
    server.run("debug", "off", rule["id"])
    assert level(*GEMM) is None
    server.run("debug", "off", rule["id"], status=1)
    assert len(server.json("debug", "off", "--all")) == 1

    server.run("debug", "on", "hsakmt", "--for", "2s")
    assert len(server.json("debug", "ls")) == 1
    wait_until(lambda: server.json("debug", "ls") == [], "the rule expires")
    server.run("debug", "on", "hsakmt", "--for", "8d", status=2)
    server.run("debug", "on", "hsakmt", env=server.json("env", "--read-only"), status=3)


def test_what_is_tuned_under_a_distorting_rule_does_not_win(server, tmp_path):
    def row(kernel):
        return json.dumps({"kernel": kernel, "signature": "M=1", "arch": "sm90", "config": "c"})

    server.run("debug", "on", "amd=3")
    (tmp_path / "before.jsonl").write_text(row("before"))
    time.sleep(0.05)
    put = f"{ROOT}/build/bin/tunebank put {' '.join(GEMM)} --config c --time-us 1"
    store = f"redis-cli -u $TORCHINDUCTOR_REDIS_URL SET pt2:{'a' * 64}::{'b' * 64}:c1 {{}}"
    script = f"{put}; {store}; echo '{row('during')}' > {tmp_path}/during.jsonl"
    done = server.run("run", "--", "sh", "-c", script, env=server.json("env"))
    assert "AMD_LOG_LEVEL=3 slows kernels down" in done.stderr
    time.sleep(0.05)
    (tmp_path / "after.jsonl").write_text(row("after"))
    pushed = server.json("push", *tmp_path.glob("*.jsonl"), "--bundle", "b")
    assert "during.jsonl" in pushed["notes"][0]
    winners = {entry["kernel"]: bool(entry["winner"]) for entry in server.json("ls")}
    assert winners == {"before": True, "during": False, "after": True, "gemm": False}


def test_a_push_from_within_a_distorted_run_does_not_win(server, tmp_path):
    row = json.dumps({"kernel": "k", "signature": "M=1", "arch": "sm90", "config": "c"})
    file = tmp_path / "rows.jsonl.gz"
    script = f"sleep 0.1; echo '{row}' | gzip >{file}; {BIN}/tunebank push {file} --bundle b"
    server.run("run", "--debug", "amd=3", "--", "sh", "-c", script)
    server.run("push", file, "--bundle", "later")
    assert server.winners() == [None]


def test_a_distorted_run_switches_off_a_redis_cache_that_it_cannot_make_read_only(server):
    env = server.json("env") | server.token("other", "write")
    show = ("--", "printenv", "TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE")
    assert server.run("run", "--debug", "amd=3", *show, env=env).stdout == "0\n"
    assert server.run("run", "--debug", "amd=3", *show, env=server.json("env")).stdout == "1\n"


def python_under(server, script, **variables):
    environment = server.env | {"PYTHONPATH": str(ROOT / "client" / "python")} | variables
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


TUNE_TWO = """
import os, tunebank
client = tunebank.Client()
def tune():
    print(os.environ.get("TRITON_PRINT_AUTOTUNING"), os.environ.get("AMD_LOG_LEVEL"))
    return tunebank.Measurement(b"c", 1)
for kernel in ("gemm", "conv"):
    assert client.get_or_tune(tunebank.Selector(kernel, {"M": 1}, "sm90"), tune) == b"c"
"""


def test_the_python_client_tunes_under_a_rules_switches(server):
    server.run("debug", "on", "--kernel", "gemm", "triton,amd")
    assert python_under(server, TUNE_TWO) == ["1", "None", "None", "None"]
    assert all(entry["winner"]["tuning_seconds"] > 0 for entry in server.json("ls"))


def test_the_python_clients_distorted_results_neither_win_nor_are_recorded(server):
    python_under(server, TUNE_TWO, CUDA_LAUNCH_BLOCKING="1", TUNEBANK_RECORD="job")
    assert [entry["winner"] for entry in server.json("ls")] == [None, None]
    assert server.json("ls", "--bundles") == []


def test_the_plug_ins_set_rocms_variables_before_it_starts(server, tmp_path):
    for node, version in enumerate([0, 120500]):
        (tmp_path / "nodes" / str(node)).mkdir(parents=True)
        (tmp_path / "nodes" / str(node) / "properties").write_text(
            f"gfx_target_version {version}\n"
        )
    server.run("debug", "on", "--arch", "gfx1250", "--kernel", "gemm*", "hsakmt=4")
    server.run("debug", "on", "--arch", "gfx942", "amd=2")
    script = f"""
import os, pathlib, sys, tunebank._debug, tunebank.plugins
tunebank._debug._AMD_GPUS = pathlib.Path("{tmp_path}/nodes")
tunebank.plugins.install()
print(os.environ.get("HSAKMT_DEBUG_LEVEL"), os.environ.get("AMD_LOG_LEVEL"), "grpc" in sys.modules)
"""
    assert python_under(server, script) == ["4", "None", "False"]


def test_the_python_client_ignores_what_is_not_on_its_list():
    from tunebank._debug import switched_on

    before = dict(os.environ)
    with switched_on(["LD_PRELOAD=x", "triton=1;x", "ptxas=1\n", "PATH"]):
        assert dict(os.environ) == before
