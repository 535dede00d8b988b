"""The web pages, in real Chromium and over plain HTTP."""

import http.client
import os
import shutil

import pytest
from harness import GEMM
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import url_changes
from selenium.webdriver.support.wait import WebDriverWait

MARKUP = "<img src=x onerror=alert(1)>\"'{{title}}&amp;+%20#"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--no-proxy-server",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield driver
    driver.quit()


def click(browser, by, target):
    before = browser.current_url
    browser.find_element(by, target).click()
    WebDriverWait(browser, 30, poll_frequency=0.02).until(url_changes(before))


def text_of(browser, selector="main"):
    return browser.find_element(By.CSS_SELECTOR, selector).text


def fetch(server, target, token=None, method="GET"):
    connection = http.client.HTTPConnection(server.connection["http"])
    connection.request(
        method, target, headers={"Authorization": f"Bearer {token}"} if token else {}
    )
    response = connection.getresponse()
    return response, response.read()


def test_from_the_link_to_a_trace(server, browser):
    server.push_examples()
    link = server.run("ui").stdout.strip()
    assert server.connection["token"] not in link
    browser.get(link)
    assert browser.current_url == f"http://{server.connection['http']}/"
    assert browser.execute_script("return document.cookie") == ""

    browser.find_element(By.NAME, "q").send_keys("blockscale M=128 gfx1250")
    click(browser, By.TAG_NAME, "button")
    assert len(browser.find_elements(By.CSS_SELECTOR, "tbody tr")) == 2
    click(browser, By.LINK_TEXT, "a8w8_blockscale_tuned_gemm")
    assert text_of(browser, "h2") == "256 units"
    assert "gemm_64x128x128" in text_of(browser, ".config")
    assert "18.2 us from example@1" in text_of(browser)
    click(browser, By.LINK_TEXT, "tuning.log")
    assert "needs 393216 bytes of LDS" in text_of(browser, "#L5")
    assert browser.get_log("browser") == []


def test_long_traces_and_listings_have_pages(server, browser, tmp_path):
    (tmp_path / "long.log").write_text("".join(f"line {n}\n" for n in range(1, 100_001)))
    trace = server.json("trace", "add", tmp_path / "long.log", *GEMM)
    row = '{"kernel": "paged", "signature": "M=%03d", "arch": "sm90", "config": "c"}\n'
    (tmp_path / "rows.jsonl").write_text("".join(row % m for m in range(150)))
    server.run("push", tmp_path / "rows.jsonl", "--bundle", "rows")

    browser.get(server.json("ui")["url"])
    click(browser, By.LINK_TEXT, "Next page")
    assert len(browser.find_elements(By.CSS_SELECTOR, "tbody tr")) == 51
    browser.get(f"http://{server.connection['http']}/trace?id={trace['id']}")
    click(browser, By.LINK_TEXT, "Later")
    assert text_of(browser, "#L1001 samp") == "line 1001"
    click(browser, By.LINK_TEXT, "End")
    assert text_of(browser, ".trace div:last-child samp") == "line 100000"


def test_what_users_wrote_stays_text(server, browser, tmp_path):
    selector = ["--kernel", MARKUP, "--signature", f"x={MARKUP}", "--arch", "sm90"]
    selector += ["--device", MARKUP]
    (tmp_path / "log").write_text(MARKUP)
    server.run("put", *selector, "--config", MARKUP, env={"TUNEBANK_WRITER": MARKUP})
    server.run("trace", "add", tmp_path / "log", "--name", MARKUP, *selector)

    browser.get(server.json("ui")["url"])
    browser.find_element(By.NAME, "q").send_keys(MARKUP)
    click(browser, By.TAG_NAME, "button")
    assert browser.find_element(By.NAME, "q").get_attribute("value") == MARKUP
    for shown in (".config", "samp"):
        assert browser.find_elements(By.CSS_SELECTOR, "main img") == []
        click(browser, By.LINK_TEXT, MARKUP)
        assert text_of(browser, "h1") == text_of(browser, shown) == MARKUP
    assert browser.find_elements(By.CSS_SELECTOR, "main img") == []


def test_pages_need_the_token(server):
    trace = server.push_examples() and server.json("trace", "ls")[0]["id"]
    entry = "/entry?producer=vllm&kernel=fused_moe&signature=E=8,M=8,N=3333&arch=sm90"
    for target in ("/", entry, f"/trace?id={trace}", f"/trace/raw?id={trace}"):
        assert fetch(server, target)[0].status == 401
        assert fetch(server, target, "wrong")[0].status == 401
        assert fetch(server, target, server.connection["token"])[0].status == 200
    assert fetch(server, "/signin?ticket=1.2.3")[0].status == 401
    assert fetch(server, "/healthz")[1] == b"ok\n"


def test_bad_requests_get_their_status(server):
    statuses = {"/absent": 404, "/trace?id=x": 404, "/?arch=Hopper": 400, "/?q=%zz": 400}
    for target, status in statuses.items():
        assert fetch(server, target, server.connection["token"])[0].status == status
    assert fetch(server, "/healthz", method="DELETE")[0].status == 405


def test_a_download_is_the_trace_under_a_harmless_name(server, tmp_path):
    content = os.urandom(3_000_000)
    (tmp_path / "log").write_bytes(content)
    trace = server.json("trace", "add", tmp_path / "log", "--name", 'a";b.html', *GEMM)
    response, body = fetch(server, f"/trace/raw?id={trace['id']}", server.connection["token"])
    assert body == content
    assert response.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%22%3Bb.html"
    # The page copes with bytes that are not text.
    assert fetch(server, f"/trace?id={trace['id']}", server.connection["token"])[1].decode()
