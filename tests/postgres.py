"""Runs Debian's PostgreSQL on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path())
# It does not run as root. Popen's `user` would fork, which gRPC's threads may not survive.
AS_USER = ["setpriv", "--reuid=postgres"] if os.geteuid() == 0 else []
_databases = itertools.count()


class Postgres:
    """A primary or, given one, its synchronous standby."""

    def __init__(self, primary=None):
        self.folder = Path(tempfile.mkdtemp(prefix="tunebank-postgres-"))
        if AS_USER:
            shutil.chown(self.folder, "postgres")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        if primary:
            source = ("-d", primary.url("postgres"))
            self.run("pg_basebackup", *source, "-D", "data", "-R", "-c", "fast", "--no-sync")
        else:
            self.run("initdb", "-D", "data", "-U", "test", "-A", "trust", "--no-sync")
        self.start()
        if primary:
            primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
            primary.sql("SELECT pg_reload_conf()")
            while primary.sql("SELECT sync_state FROM pg_stat_replication") != "sync":
                pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)

    def run(self, program, *arguments):
        command = [*AS_USER, PROGRAMS / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k ''"
        self.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def promote(self):
        self.run("pg_ctl", "promote", "-w", "-D", "data")

    def sql(self, statement, database="postgres"):
        return self.run("psql", "-XAt", "-c", statement, self.url(database))

    def url(self, database, *others):
        hosts = ",".join(f"127.0.0.1:{each.port}" for each in (self, *others))
        return f"postgresql://test@{hosts}/{database}"

    def new_database(self):
        name = f"store{next(_databases)}"
        self.sql(f"CREATE DATABASE {name}")
        return name
