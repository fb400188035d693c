"""A SQLite database goes back with its logs, or not at all."""

import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path

from tests.builtin.undo.support import shell, text
from tests.support import put


async def test_a_database_that_was_only_read_keeps_its_rows(start):
    put(".gitignore", "*-wal\n*-shm\n")
    python = f"{sys.executable} -ISc \"import os, sqlite3; c = sqlite3.connect('app.db'); %s\""
    fill = "pragma journal_mode=wal; create table t(x); insert into t values(1)"
    shell(python % f"c.executescript('{fill}'); os._exit(0)")
    player = await start()
    await player.run(python % "c.execute('select * from t'); c.close()")
    await player.command("/undo")
    with contextlib.closing(sqlite3.connect("app.db")) as database:
        assert database.execute("select * from t").fetchall() == [(1,)]


async def test_a_database_is_not_replaced_under_a_live_server(start):
    put("app.db", "old")
    player = await start()
    await player.run("printf new > app.db")
    put("app.db-wal", "\0rows")
    assert "must stay with its log: app.db" in await player.command("/undo --yes")
    assert text("app.db") == "new"


async def test_a_script_that_is_only_named_like_a_log_stops_nothing(start):
    put("backup", "old")
    put("backup-wal", "#!/bin/sh")
    player = await start()
    await player.run("printf new > backup")
    await player.command("/undo")
    assert text("backup") == "old"


async def test_a_database_that_a_server_has_open_is_left_to_it(start):
    python = f"{sys.executable} -ISc \"import sqlite3; c = sqlite3.connect('app.db'); %s\""
    fill = "c.executescript('pragma journal_mode=wal; create table t(x)'); print(flush=True)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(python % f"{fill}; open(0).read()", shell=True, **pipes) as server:
        server.stdout.readline()
        player = await start()
        await player.run(python % "c.executescript('insert into t values(1)')")
        log = Path("app.db-wal").read_bytes()
        assert "a program has this database open" in await player.command("/undo --yes")
        assert Path("app.db-wal").read_bytes() == log
