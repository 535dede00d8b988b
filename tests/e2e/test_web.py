"""The web pages, in real Chromium."""

import subprocess

import pytest
from browser import Browser
from harness import BIN, EXAMPLES, GEMM, gemm, wait_until
from selenium.webdriver.common.keys import Keys

MARKUP = "<img src=x onerror=alert(1)></title></svg>\"'{{title}}&amp;+%20#"
ENTRY = {"kernel": "gemm", "signature": "M=1", "arch": "sm90"}


@pytest.fixture(scope="module")
def chromium():
    driver = Browser()
    yield driver
    driver.quit()


@pytest.fixture
def browser(chromium, server):
    """Signed in. A test fails if its pages log an error, other than a status that it expects."""
    chromium.get_log("browser")
    chromium.resize(1280)
    chromium.sign_in(server)
    yield chromium
    chromium.get("about:blank")
    messages = [each["message"] for each in chromium.get_log("browser")]
    assert [each for each in messages if "responded with a status of 40" not in each] == []


def add_trace(server, text, *flags):
    file = server.data.with_name("test.log")
    file.write_text(text)
    return server.json("trace", "add", file, *flags)["id"]


def shown_lines(browser):
    return [each.get_attribute("textContent") for each in browser.all(".trace samp")]


def test_from_the_overview_to_the_faulting_line(server, browser):
    assert "tunebank push" in browser.text()
    assert browser.current_url == browser.site + "/"
    assert browser.execute_script("return document.cookie") == ""
    server.push_examples()
    server.run("trace", "add", EXAMPLES / "logs/gfx1250_job.log", "--arch", "gfx1250")
    server.run("put", *GEMM, "--config", "c")
    for selector, status in ((GEMM, 0), (GEMM, 0), (GEMM, 0), (gemm(7), 1)):
        server.run("get", *selector, status=status)

    browser.refresh()
    for expected in ("75.0%", "example@1", "M=7", "gfx1250 ·"):
        assert expected in browser.text()
    browser.follow("Memory access fault")
    assert "Memory access fault" in browser.text("#L18.marked.fatal")
    browser.follow("the launch of")
    assert "ShaderName" in browser.text("#L16.marked")


def test_from_a_search_to_an_entry_and_its_command(server, browser):
    server.push_examples()
    browser.follow("Entries")
    browser.all("body")[0].send_keys("/")
    search = browser.switch_to.active_element
    browser.leave_by(lambda: search.send_keys("ATTENTION seq=4096", Keys.ENTER))
    assert len(browser.all("tbody tr")) == 2
    browser.submit(arch="sm90", bundle="example")
    browser.follow("heads=32")
    assert browser.text("h2").startswith("Winner: 212.5 us")
    for expected in (
        "failed: out of shared memory",
        "example@1 my_compiler.jsonl:1",
        "block_q=256",
    ):
        assert expected in browser.text()
    assert [bar.get_attribute("width") for bar in browser.all(".bar rect")] == ["81.7%", "100.0%"]

    env = server.env | {"PATH": str(BIN)}
    fetched = subprocess.check_output(browser.text(".command"), shell=True, env=env, text=True)
    assert fetched.strip() == browser.text(".config")
    browser.go("/search", bundle="another")
    assert "Nothing fits" in browser.text()


def test_a_kernel_has_a_line_for_each_device_and_shows_its_holes(server, browser):
    rows = [
        {"signature": f"M={m},N={n}", "config": "c", "time_us": m * n, "device": device}
        for m in (8, 64, 512)
        for n in (1, 2)
        for device in ("NVIDIA H20", "NVIDIA H200")
    ]
    server.push_rows("b", [*rows, {"signature": "M=64,N=1", "arch": "gfx1250", "config": "c"}])
    browser.go("/kernel", kernel="gemm")
    assert browser.text("figcaption").split("\n") == ["sm90 NVIDIA H20", "sm90 NVIDIA H200"]
    assert len(browser.all("circle")) == 6
    assert browser.text(".grid td") == "M=8, N=1"
    assert (len(browser.all(".tuned")), len(browser.all(".hole"))) == (7, 5)
    browser.follow("none")
    assert "arch: stored sm90, asked gfx1250" in browser.text()
    browser.back()
    browser.follow("all holes")
    assert len(browser.all("tbody tr")) == 5


def test_a_long_trace_is_paged_searched_and_filtered(server, browser):
    lines = [f"line {n}" for n in range(1, 300_001)]
    lines[6], lines[250_000] = "a Needle", "another needle"
    lines[200_000] = "Aborted (core dumped)"
    trace = add_trace(server, "\n".join(lines))
    browser.go("/trace", id=trace)
    browser.follow("Later")
    assert browser.text("#L501 samp") == "line 501"
    browser.follow("End")
    assert shown_lines(browser)[-1] == "line 300000"

    browser.submit("[value=previous]", q="needle")
    assert browser.text("#L250001.marked mark") == "needle"
    for key, found in (("p", "L7"), ("n", "L250001"), ("n", "L250001")):
        browser.leave_by(lambda key=key: browser.all("body")[0].send_keys(key))
        assert browser.all(".marked")[0].get_attribute("id") == found
    assert "No further match" in browser.text(".toolbar")

    browser.all("#L250003 a")[0].click()
    link = browser.current_url
    browser.get("about:blank")
    browser.get(link)
    assert browser.text(".marked samp") == "line 250003"
    browser.submit("form:has([name=severity]) button", severity="error")
    assert shown_lines(browser) == ["Aborted (core dumped)"]


def test_ir_is_folded_and_a_val_has_a_history(server, browser):
    tensors = [f"T{n}_l[ iS{n}{{8}} ]\n   = neg(T{n - 1}_l[ iS0{{8}} ]);" for n in range(1, 7)]
    browser.go("/trace", id=add_trace(server, "\n".join(["%kernel {", *tensors, "}", "done"])))
    assert browser.text(".trace").split("\n") == ["1", "%kernel {", "13 lines of IR", "15", "done"]
    browser.all("summary")[0].click()
    browser.follow("T3")
    assert shown_lines(browser) == tensors[2].split("\n")


def test_a_live_trace_is_tailed(server, browser):
    job = server.spawn("run", *GEMM, "--", "cat", stdin=subprocess.PIPE, bufsize=0)
    job.stdin.write(b"first\n")
    wait_until(lambda: any(each["lines"] for each in server.json("trace", "ls")), "it streams")
    browser.go("/trace", id=server.json("trace", "ls")[0]["id"])
    assert browser.all(".tag.live")
    job.stdin.write(MARKUP.encode() + b"\n")
    browser.wait_until(lambda _: shown_lines(browser) == ["first", MARKUP])
    job.communicate(b"Aborted (core dumped)\n")
    browser.wait_until(lambda _: not browser.all(".tag.live"))
    assert shown_lines(browser) == ["first", MARKUP, "Aborted (core dumped)"]
    assert browser.all(".findings .crash")


def test_traces_are_searched_together_and_compared(server, browser):
    add_trace(server, "at 0x7f00aa000000\nspeed 10\nend\n", "--name", "before")
    add_trace(server, "at 0x7f00bb000000\nspeed 20\nend\n", "--name", "after")
    browser.follow("Traces")
    browser.submit(q="SPEED")
    assert shown_lines(browser) == ["speed 20", "speed 10"]
    browser.leave_by(browser.all(".trace a")[0].click)
    assert browser.text(".marked samp") == "speed 20"
    browser.submit("[action='/trace/diff'] button")
    assert (browser.text(".removed samp"), browser.text(".added samp")) == ("speed 10", "speed 20")
    assert len(shown_lines(browser)) == 2


def test_a_bundle_is_compared_rolled_back_and_restored(server, browser):
    server.push_rows("nightly", [{"config": "good", "time_us": 10}])
    server.push_rows("nightly", [{"config": "bad", "time_us": 15}], "--mode", "replace")
    browser.follow("Bundles")
    browser.follow("nightly@2")
    browser.follow("Changes")
    assert "slower +50.0%" in browser.text("tbody")
    browser.back()
    browser.follow("Roll back to this")
    assert "changes 1 winner" in browser.text()
    assert server.winners() == ["bad"]
    browser.submit(reason="slower")
    assert (server.winners(), browser.text("h1")) == (["good"], "nightly@1")
    browser.follow("Log")
    assert "slower" in browser.text("tbody")
    browser.follow("Undo")
    browser.submit()
    assert server.winners() == ["bad"]


def test_changes_are_against_a_version_that_stands_and_show_what_differs(server, browser):
    for ending in "abc":
        server.push_rows("b", [{"config": "x" * 500 + ending}])
    server.run("revoke", "--bundle", "b@2")
    browser.go("/bundle", name="b")
    browser.follow("Changes")
    assert browser.text("h1") == "b@1 to b@3"
    assert [each.text[-2:] for each in browser.all("small.code")] == ["xa", "xc"]


def test_a_plot_offers_shapes_from_all_over_a_large_kernel(server, browser):
    shapes = [f"K={k},M={m}" for k in range(10, 40) for m in range(1, 201)]
    server.push_rows("b", [{"signature": each, "config": "c", "time_us": 1} for each in shapes])
    browser.go("/kernel", kernel="gemm")
    assert len(browser.all("[name=where] option")) == 30
    browser.submit(where="K=39")
    assert len(browser.all("circle")) == 200


def test_a_change_past_the_rows_that_are_shown_stops_a_confirmation(server, browser):
    server.push_rows("b", [{"M": m, "config": "c", "time_us": 1} for m in range(100, 300)])
    browser.go("/confirm", do="revoke", bundle="b")
    server.run("put", *gemm(299), "--config", "other", "--time-us", 2)
    browser.submit()
    assert "Nothing was done" in browser.text(".notice")


def test_a_pin_is_confirmed_against_what_was_shown(server, browser):
    server.push_rows("b", [{"config": "fast", "time_us": 5}, {"config": "safe", "time_us": 9}])
    browser.go("/entry", **ENTRY)
    browser.follow("Pin this")
    server.run("put", *gemm(1), "--config", "faster", "--time-us", 1)
    browser.submit()
    assert "Nothing was done" in browser.text(".notice")
    assert server.winners() == ["faster"]
    browser.submit(reason="bitwise results")
    assert server.winners() == ["safe"]
    assert "bitwise results" in browser.text()


def test_a_revocation_hits_only_the_entry_that_is_shown(server, browser):
    others = [{"device": "NVIDIA H20"}, {"signature": "M=1,N=2"}]
    server.push_rows("b", [{"config": "c"} | each for each in [{}, *others]])
    browser.go("/entry", **ENTRY)
    browser.follow("Revoke")
    browser.submit()
    assert (server.winners(), browser.text("h2")) == ([None, "c", "c"], "No winner")


def test_a_debug_rule_is_switched_on_and_off(server, browser):
    browser.follow("Debug")
    browser.submit(switches="amd=3", arch="gfx1250", host="ci-*")
    assert "AMD_LOG_LEVEL=3" in browser.text()
    assert server.json("debug", "ls") == []
    browser.submit()
    [rule] = server.json("debug", "ls")
    assert (rule["switches"], rule["host"]) == (["amd=3"], "ci-*")
    browser.follow("Switch off")
    browser.submit()
    assert server.json("debug", "ls") == []


def test_a_reader_signs_in_by_token_and_may_change_nothing(server, browser):
    server.push_rows("b", [{"config": "c"}])
    browser.go("/entry", **ENTRY)
    entry, pin = browser.current_url, browser.all("a.button")[0].get_attribute("href")
    browser.submit("header button")
    browser.get(entry)
    browser.submit(token="wrong")
    assert "token is wrong" in browser.text(".notice")
    token = server.json("env", "--read-only")["TUNEBANK_TOKEN"]
    browser.submit(token=token)
    assert (browser.text(".config"), browser.all("a.button")) == ("c", [])
    assert token not in browser.current_url + server.log.read_text()
    browser.get(pin)
    assert browser.text("h1") == "Not allowed"


def every_page(server, text):
    """Stores `text` in each field that users write, and lists the pages that show it."""
    key = {"kernel": text, "signature": f"M=1,x={text}", "arch": "sm90"}
    selector = [f"--{name}={value}" for name, value in key.items()] + ["--device", text]
    writer = {"env": {"TUNEBANK_WRITER": text}}
    for time_us in (1, 2):
        result = {"config": text, "time_us": time_us, "device": text, "notes": text}
        result |= {"toolchain": {"triton": text}}
        result |= {"candidates": [{"config": text + "!", "outcome": "failed", "reason": text}]}
        rows = [key | result | {"signature": f"M={m},x={text}"} for m in (1, 2)]
        server.push_rows("b", rows, "--label", f"note={text}", **writer)
    log = f"Memory access fault by GPU node-2 {text}\n"
    old, new = (add_trace(server, log + text * n, "--name", text, *selector) for n in (1, 2))
    server.run("pin", *selector, "--config", text, "--reason", text, **writer)
    server.run("get", *selector[:2], "--arch", "gfx1250", "--device", text, status=1)
    server.run("debug", "on", "--host", text, "--kernel", text, "ptxas", **writer)
    return [
        ("/", {}),
        ("/search", {"q": text, "device": text}),
        ("/kernel", {"kernel": text}),
        ("/entry", key),
        ("/why", key | {"arch": "gfx1250", "device": text}),
        ("/traces", {}),
        ("/traces", {"q": text}),
        ("/trace", {"id": old, "q": text}),
        ("/trace/diff", {"old": old, "new": new}),
        ("/bundles", {}),
        ("/bundle", {"name": "b"}),
        ("/diff", {"old": "b@1", "new": "b@2"}),
        ("/wanted", {}),
        ("/debug", {}),
        ("/log", {}),
        ("/confirm", {"do": "revoke", "bundle": "b@1"}),
        ("/confirm", {"do": "debug-on", "switches": "ptxas", "for": "1h", "host": text}),
        ("/search", {"arch": text}),
    ]


def test_what_users_wrote_stays_text(server, browser):
    pages = every_page(server, MARKUP)
    for path, parameters in pages:
        browser.go(path, **parameters)
        assert browser.all("img:not(.brand img), [onerror]") == [], path
        assert MARKUP[:30] in browser.text() or parameters.get("do") == "revoke", path
    browser.go(*pages[3][:1], **pages[3][1])
    assert browser.text("h1") == MARKUP
    assert browser.title == f"{MARKUP} - Tunebank"


def test_long_names_fit_a_laptop_and_a_phone(server, browser):
    overflow = "const page = document.documentElement; return page.scrollWidth - page.clientWidth"
    for path, parameters in every_page(server, "_Z" + "x" * 600):
        browser.go(path, **parameters)
        for width in (1280, 375):
            browser.resize(width)
            assert browser.execute_script(overflow) == 0, (path, width)
