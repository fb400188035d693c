"""Whatever runs do to a tree, undo and redo give back every byte, mode and link."""

import contextlib
import os
import random
import shutil
import sys

import pytest

from letscode.testing import call
from tests.builtin.undo.support import picture

NAMES = [b"a", b"b", b"c", b":(glob)*", b"-n", b"two words", b'new\n"line"', "é☃".encode()]
NAMES += [b"latin\xe9", b"A"] if sys.platform == "linux" else []


def change_at_random(rng, root):
    existing = [path for path in sorted(picture(root)) if b"/.git" not in path]
    folders = [os.fsencode(root)] + [p for p in existing if os.path.realpath(p) == p]
    fresh = os.path.join(rng.choice([p for p in folders if os.path.isdir(p)]), rng.choice(NAMES))
    old = rng.choice(existing) if existing else fresh
    plain = os.path.isfile(old) and not os.path.islink(old)
    action = rng.choice(["write"] * 3 + ["folder"] * 2 + ["link", "remove", "move", "chmod", "sly"])
    if action in ("write", "folder", "link"):
        remove(fresh)
    if action == "write":
        with open(fresh, "wb") as file:
            file.write(rng.choice([b"", b"a\r\nb\n", b"$Id: 1 $", rng.randbytes(300)]))
    elif action == "folder":
        os.makedirs(os.path.join(fresh, *rng.sample(NAMES, rng.randrange(3))))
    elif action == "link":
        os.symlink(rng.choice([*NAMES, b"..", b"."]), fresh)
    elif action == "remove":
        remove(old)
    elif action == "move":
        with contextlib.suppress(OSError):
            os.rename(old, fresh)
    elif action == "chmod" and os.path.exists(old) and not os.path.islink(old):
        os.chmod(old, rng.choice([0o700, 0o755, 0o775] + [0o600, 0o444, 0o664] * plain))
    elif action == "sly" and plain and os.access(old, os.W_OK):
        status = os.stat(old)  # New content with the same size, inode and time.
        with open(old, "r+b") as file:
            file.write(rng.randbytes(status.st_size))
        os.utime(old, ns=(status.st_atime_ns, status.st_mtime_ns))


def remove(path):
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


@pytest.mark.parametrize("seed", [0, 13])
async def test_random_changes_undo_and_redo(start, letscode_project, seed):
    rng = random.Random(seed)
    (letscode_project / ".gitattributes").write_text("* text=auto eol=crlf ident\n")

    def scramble(times: int) -> None:
        """Change files at random."""
        for _ in range(times):
            change_at_random(rng, letscode_project)

    scramble(30)
    player = await start()
    player.agent.tools.add(scramble)
    history, now = [picture(letscode_project)], 0
    for _ in range(20):
        move = rng.choice(["run"] + ["/undo"] * (now > 0) + ["/redo"] * (now + 1 < len(history)))
        if move == "run":
            await player.run(call("scramble", times=rng.randrange(1, 15)))
            assert player.model.result() == "done"
            history[now + 1 :] = [picture(letscode_project)]
        else:
            assert "Left alone" not in await player.command(f"{move} --yes")
        now += -1 if move == "/undo" else 1
        assert picture(letscode_project) == history[now]
    for _ in range(now):
        await player.command("/undo --yes")
    assert picture(letscode_project) == history[0]
