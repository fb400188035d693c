"""What an earlier version stored must stay readable."""

from pathlib import Path

import msgspec

from letscode.builtin.checkpoints.changes import Change, Record, State
from letscode.builtin.checkpoints.snapshot import Snapshot

FIXTURES = Path(__file__).parents[2] / "fixtures/checkpoints"


def test_a_record():
    old, new = State(0o100644, "1" * 40), State(0o100600, "2" * 40)
    stored = (FIXTURES / "record.msgpack").read_bytes()
    assert msgspec.msgpack.decode(stored, type=Record) == Record(
        baseline="3" * 40,
        named={b"/project/.env": old},
        changes={
            b"/project/caf\xe9": Change(before=old, after=new, shared=True),
            b"/project/d": Change(before=None, after=State(0o40755)),
        },
        lost=[b"/project/build"],
    )


def test_a_snapshot():
    stored = (FIXTURES / "snapshot.msgpack").read_bytes()
    assert msgspec.msgpack.decode(stored, type=Snapshot) == Snapshot(
        root=b"/project",
        tree="4" * 40,
        umask=0o002,
        modes={b"key": 0o100600},
        folders={b"d": 0o40775},
        unknown={b"huge"},
        too_large={b"huge"},
    )
