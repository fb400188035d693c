"""Whoever does what, an undo or redo takes away nothing that the user or another agent wrote.

Each of them writes lines that nobody else does. A command of the model may destroy such a line;
no undo may. And what the model alone wrote in a file of its own does go.

`UNDO_SEEDS=60` tries that many seeds.
"""

import functools
import itertools
import os
import random
from pathlib import Path

import pytest

from letscode.testing import call
from tests.builtin.checkpoints.support import append, meanwhile, shell
from tests.support import put

FILES = ["a", "b", "src/c", ".env", "data/rows"]
GIT = ["git add -A", "git commit -qam work", "git stash -q", "git switch -qc branch{number}"]


class Crowd:
    def __init__(self, seed, outside):
        self.random, self.numbers, self.outside = random.Random(seed), itertools.count(), outside

    def line(self, author):
        return f"{author} {next(self.numbers)}\n"

    def user_acts(self):
        name, action = self.random.choice(FILES), self.random.choice("aaippmg")
        if action == "a":
            append(name, self.line("user"))
        elif action == "i" and os.path.isfile(name):
            lines = Path(name).read_text().splitlines(keepends=True)
            lines.insert(self.random.randint(0, len(lines)), self.line("user"))
            put(name, "".join(lines))
        elif action == "m":
            folder = f"moved{next(self.numbers)}"
            put(self.outside / folder / "file", self.line("user")).parent.rename(folder)
        elif action == "g":
            shell("git add -A; git commit -q --allow-empty -m mine")
        else:
            put(f"new{next(self.numbers)}", self.line("user"))

    def step(self, author):
        name, other = self.random.sample(FILES, 2)
        line, number = self.line(author).strip(), next(self.numbers)
        fetched = put(self.outside / f"fetched{number}", self.line("user"))
        steps = [
            call("edit", path=name, old_string="anchor\n", new_string=f"anchor\n{line}\n"),
            call("write", path=f"{author}{number}", content=line + "\n"),
            f"mkdir -p src data; echo {line} >> {name}",
            f"env sh -c 'echo {line} >> {name}'",
        ]
        if author == "model":
            steps += [f"mv {name} {other}", f"rm {name}", f"mv {fetched} .", "git clean -fdxq"]
            steps += [self.random.choice(GIT).format(number=number)] * 2
        return self.random.choice(steps)


def lines_of_others():
    files = [path for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts]
    lines = {line for path in files for line in path.read_text().splitlines()}
    return {line for line in lines if line.startswith(("user", "second"))}


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 0))) or [12, 19])
async def test_no_undo_takes_what_others_wrote(start, letscode_home, tmp_path, seed):
    crowd = Crowd(seed, tmp_path)
    put(letscode_home / ".gitconfig", "[user]\nname = n\nemail = e@example.com\n")
    put(".gitignore", ".env\ndata/\n")
    for name in FILES:
        put(name, crowd.line("user") + "anchor\n" + crowd.line("user"))
    shell("git add -A; git commit -qm start")
    agent, second = await start(), await start()

    async def second_acts(next_step, request):
        await second.run(crowd.step("second"))
        return await meanwhile(lambda: None, next_step)(request)

    def with_company(step):
        return crowd.random.choice(
            [step, meanwhile(crowd.user_acts, step), functools.partial(second_acts, step)]
        )

    # What the model destroyed and an undo restored, a redo rightly destroys again.
    restored = []
    # And what it destroyed and later fetched from git, an undo of that rightly takes away again.
    ever, revived = set(), set()
    for _ in range(4):
        ever |= lines_of_others()
        destroyed = ever - lines_of_others()
        own = f"own{next(crowd.numbers)}"
        steps = [with_company(crowd.step("model")) for _ in range(3)]
        await agent.run(*steps, call("write", path=own, content="x"))
        restored.clear()
        revived |= destroyed & lines_of_others()
        for turn in range(crowd.random.randint(1, 4)):
            if crowd.random.random() < 0.4:
                crowd.user_acts()
            before = lines_of_others()
            ever |= before
            redo = bool(restored) and crowd.random.random() < 0.5
            result = await agent.agent.submit("/redo" if redo else "/undo")
            if result.error:
                assert "Nothing to undo" in result.error
                break
            after = lines_of_others()
            assert before - after <= (restored.pop() if redo else revived), agent.ui.shown[-1]
            if not redo:
                restored.append(after - before)
            if turn == 0:
                assert not os.path.exists(own) or own in agent.ui.shown[-1]
