"""The web door over plain HTTP: sessions, JSON forms and downloads."""

import csv
import io
import json
import os
import re
from urllib.parse import urlencode

from browser import fetch
from harness import GEMM
from test_web import every_page


def get_json(server, path, **parameters):
    target = f"{path}?{urlencode(parameters | {'format': 'json'})}"
    return json.loads(fetch(server, target, server.connection["token"]).body)


def test_every_page_needs_the_token_and_has_a_json_form(server):
    for path, parameters in every_page(server, "plain")[:-1]:
        target = f"{path}?{urlencode(parameters)}"
        assert fetch(server, target).status == fetch(server, target, "wrong").status == 401
        page = fetch(server, target, server.connection["token"])
        assert page.status == 200
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert "error" not in get_json(server, path, **parameters)
    assert get_json(server, "/search")["entries"] == server.json("ls")
    assert get_json(server, "/trace", id="x")["error"]
    assert fetch(server, "/signin?ticket=1.2.3.4").status == 401
    assert fetch(server, "/healthz").body == b"ok\n"


def test_another_site_cannot_act_or_redirect(server):
    server.push_rows("b", [{"config": "c"}])
    sign_in = {"token": server.connection["token"]}
    for target in ("//elsewhere.example/", "/\\elsewhere.example", "/%2Felsewhere", "/a\r\nb: c"):
        signed = fetch(server, "/signin", form=sign_in | {"next": target})
        assert signed.headers["Location"] == "/"
    foreign = {"Sec-Fetch-Site": "same-site"}
    assert fetch(server, "/signin", form=sign_in, headers=foreign).status == 403
    assert "HttpOnly; SameSite=Lax" in signed.headers["Set-Cookie"]
    assert server.connection["token"] not in signed.headers["Set-Cookie"]

    cookie = {"Cookie": signed.headers["Set-Cookie"].split(";")[0]}
    action = "/confirm?do=revoke&bundle=b"
    page = fetch(server, action, headers=cookie).body.decode()
    form = dict(re.findall(r'name="(seal|expect)" value="(.*?)"', page))
    assert fetch(server, action, form=form | {"seal": ""}, headers=cookie).status == 403
    assert fetch(server, action, form=form, headers=cookie | foreign).status == 403
    reader = server.json("env", "--read-only")["TUNEBANK_TOKEN"]
    assert fetch(server, action, reader, form=form).status == 403
    assert server.winners() == ["c"]
    assert fetch(server, action, form=form, headers=cookie).status == 303
    assert server.winners() == []


def test_a_listing_is_paged_and_its_csv_is_whole_and_inert(server):
    rows = [{"M": m, "config": '=cmd|"x",1', "kernel": "@k;=1"} for m in range(1100)]
    server.push_rows("b", rows)
    first = get_json(server, "/search")
    second = get_json(server, "/search", page=first["next_page"])
    assert first["entries"] + second["entries"] == server.json("ls", "--limit", 100)
    body = fetch(server, "/search?format=csv", server.connection["token"]).body.decode()
    table = list(csv.DictReader(io.StringIO(body)))
    assert len(table) == 1100
    assert (table[0]["kernel"], table[0]["config"]) == ("'@k;=1", '\'=cmd|"x",1')


def test_bad_requests_get_their_status(server):
    statuses = {
        "/absent": 404,
        "/trace?id=x": 404,
        "/kernel?kernel=absent": 404,
        "/search?arch=Hopper": 400,
        "/search?finding=x": 400,
        "/search?q=%zz": 400,
        "/traces?q=(&regex=on": 400,
        "/confirm?do=x": 400,
        "/confirm?do=debug-on&switches=ptxas&for=8d": 400,
        "/confirm?do=debug-on&switches=ptxas,+triton&for=2d": 200,
    }
    for target, status in statuses.items():
        assert fetch(server, target, server.connection["token"]).status == status, target
    assert fetch(server, "/healthz", method="DELETE").status == 405


def test_a_download_is_the_trace_under_a_harmless_name(server, tmp_path):
    content = os.urandom(3_000_000)
    (tmp_path / "log").write_bytes(content)
    trace = server.json("trace", "add", tmp_path / "log", "--name", 'a";b.html', *GEMM)
    response = fetch(server, f"/trace/raw?id={trace['id']}", server.connection["token"])
    assert response.body == content
    assert response.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%22%3Bb.html"
    # The page copes with bytes that are not text.
    assert fetch(server, f"/trace?id={trace['id']}&q=a", server.connection["token"]).body.decode()
