"""A person saves, creates, pulls and commits at random moments while the run's commands go on."""

import os
import random
import threading
import time

import pytest

from tests.builtin.undo.support import append, as_call, shell, text
from tests.soak.endurance import FULL
from tests.support import put

ROUNDS, CHANGES_A_ROUND = (20, 25) if FULL else (1, 12)
LINES = "".join(f"line {number}\n" for number in range(20))
COMMANDS = [
    "echo {n} >> theirs/a; sed -i s/line/LINE/ theirs/b",
    "mkdir -p made/{n}; echo {n} > made/{n}/file",
    "rm -f theirs/c; cp theirs/a theirs/d",
    "mv theirs/a theirs/moved; mv theirs/moved theirs/a",
    "grep -r line . | wc -l; git log -1",
    "sleep 0.02",
]


class Person(threading.Thread):
    """`expected` has the lines that each of their files must hold afterwards."""

    def __init__(self, chance, name):
        super().__init__()
        self.chance, self.expected, self.prefix, self.count = chance, {}, name, 0

    def run(self):
        for number in range(CHANGES_A_ROUND):
            time.sleep(self.chance.random() * 0.03)
            acts = [self.save, self.save, self.create, self.pull, self.commit]
            self.chance.choice(acts)(f"{self.prefix}-{number}")
            self.count += 1

    def save(self, word):
        path = self.chance.choice(["mine/a", "mine/b", "theirs/mine"])
        if self.chance.random() < 0.5:
            append(path, f"{word}\n")
        else:  # As an editor does that saves through a draft.
            put(f"{path}~", f"{text(path)}{word}\n").replace(path)
        self.expected.setdefault(path, []).append(word)

    def create(self, word):
        put(path := f"{self.chance.choice(['mine', 'theirs', '.'])}/{word}", f"{word}\n")
        self.expected[path] = [word]

    def pull(self, word):
        shell(
            f"cd ../colleague; git pull -q ../project; echo {word} > {word}; git add .;"
            f"git commit -qm {word}; cd ../project; git pull -q --ff-only ../colleague"
        )
        self.expected[word] = [word]

    def commit(self, word):
        shell(f"git add mine; git commit -q --allow-empty -m {word}")


@pytest.mark.timeout(600)
async def test_none_of_their_changes_is_undone_unasked(either):
    theirs = {"theirs/a": LINES, "theirs/b": LINES, "theirs/c": LINES}
    for path in [*theirs, "mine/a", "mine/b", "theirs/mine"]:
        put(path, LINES)
    shell("git add .; git commit -qm start; git clone -q . ../colleague")
    either.ui.interactive = True
    for seed in range(ROUNDS):
        chance, person = random.Random(seed), Person(random.Random(-seed), f"person{seed}")

        def go_on(request, chance=chance, person=person):
            if not person.ident:
                person.start()
            elif not person.is_alive():
                return "Done."
            either.model.add(go_on)
            return as_call(chance.choice(COMMANDS).format(n=chance.randrange(1000)))

        await either.run("echo first >> theirs/a", go_on)
        head = shell("git rev-parse HEAD; git ls-files -s")
        report = await either.command("/undo")

        assert person.count == CHANGES_A_ROUND
        assert shell("git rev-parse HEAD; git ls-files -s") == head
        for path, words in person.expected.items():
            assert set(words) <= set(text(path).split()), report
        if either.agent.env.watches():
            assert not either.ui.questions and "Left alone" not in report
            assert {path: text(path) for path in theirs} == theirs
            assert not os.path.exists("made") and not os.path.exists("theirs/d")
