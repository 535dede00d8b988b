"""Makes docs/reference.md from the programs' own help, and from the API's definition."""

import re
import subprocess

from harness import BIN, ROOT


def output_of(program, *arguments):
    env = {"TUNEBANK_DATA": "~/.local/share/tunebank"}
    return subprocess.check_output([BIN / program, *arguments], env=env, text=True)


def commands(*path):
    words = output_of("tunebank", "--words-after", *path).split()
    below = [word for word in words if not word.startswith("-")]
    return [each for word in below for each in commands(*path, word)] or [path]


def reference_page():
    page = "# Reference\n\n`./dev format` makes this page from the programs.\n"
    for program, *path in [("tunebank", *each) for each in commands()] + [("tunebankd",)]:
        text = re.sub(r" +\n", "\n", output_of(program, *path, "--help")).strip()
        page += f"\n## {' '.join([program, *path])}\n\n```\n{text}\n```\n"
    service = (ROOT / "proto/tunebank/v1/service.proto").read_text()
    calls = re.search(r"^service .*?^}", service, re.DOTALL | re.MULTILINE)[0]
    link = "[`proto/tunebank/v1`](../proto/tunebank/v1)"
    return f"{page}\n## The gRPC service\n\nIts messages are in {link}.\n\n```proto\n{calls}\n```\n"


if __name__ == "__main__":
    (ROOT / "docs/reference.md").write_text(reference_page())
