"""Looks for credentials in all that a reader can fetch."""

import base64
import re
import urllib.request
from urllib.parse import unquote, urlsplit

from test_redis import Redis


def password_in(url):
    return unquote(urlsplit(url).password)


def with_base64_decoded(data, depth=2):
    """The bytes, and what each run of Base64 in them says, from each of its four offsets."""
    runs = re.findall(rb"[A-Za-z0-9+/]{40,}", data) if depth else []
    pieces = [run[start:][: (len(run) - start) // 4 * 4] for run in runs for start in range(4)]
    decoded = [with_base64_decoded(base64.b64decode(piece), depth - 1) for piece in pieces]
    return b"\n".join([data, *decoded])


def all_that_a_reader_gets(server, token, redis_keys, folder):
    """From the Redis endpoint, the CLI and the web pages."""
    reader = {"env": {"TUNEBANK_TOKEN": token}}
    redis = Redis(server, token)
    values = [redis("GET", key) for key in redis_keys]
    assert all(isinstance(value, bytes) for value in values)
    traces = [each["id"] for each in server.json("trace", "ls", **reader)]
    bundles = [each["name"] for each in server.json("ls", "--bundles", **reader)]
    listings = [["ls"], ["ls", "--bundles"], ["log"], ["stats"], ["env"], ["trace", "ls"]]
    for command in [
        *([*each, "--json"] for each in listings),
        *(["trace", "cat", i] for i in traces),
    ]:
        values.append(server.run(*command, text=False, **reader).stdout)
    for name in bundles:
        server.run("pull", name, "--out", folder / name, **reader)
    values += [file.read_bytes() for file in folder.rglob("*") if file.is_file()]
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    browser.addheaders = [("Authorization", f"Bearer {token}")]
    for path in ["/", "/search", "/traces", "/bundles", "/log"]:
        with browser.open(f"http://{server.connection['http']}{path}") as page:
            values.append(page.read())
    return b"\n".join(map(with_base64_decoded, values))
