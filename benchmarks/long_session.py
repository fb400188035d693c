"""The processor time of a turn at the terminal, early and late in one long session."""

import itertools

from benchmarks.world import World, cpu_ms, watch
from letscode.testing import call
from tests.support import put

TURNS = 500
STRETCH = 50
# Building a request costs more as it gets longer, whatever draws the screen. This leaves that out.
SHORT_REQUESTS = """
from letscode import UserMessage, hookimpl

@hookimpl(tryfirst=True)
def letscode_transform_context(messages):
    places = reversed(range(len(messages)))
    return messages[next(at for at in places if isinstance(messages[at], UserMessage)) :]
"""


def report(row, program):
    row("Frontend", "Turns 51 to 100, ms", f"Turns {TURNS - STRETCH + 1} to {TURNS}, ms", "Ratio")
    row(*["---"] * 4)
    for frontend in ("basic", "textual"):
        _, early, *_, late = stretches(program, frontend)
        row(frontend, early, late, late / early)


def stretches(program, frontend, turns=TURNS):
    """List the mean time of a turn in each stretch. A turn is a prompt, a read and an answer."""
    with World(program) as world:
        put(world.home / ".letscode/config.toml", f"frontend = '{frontend}'\n")
        put(world.home / ".letscode/extensions/short_requests.py", SHORT_REQUESTS)
        put(world.project / "notes.txt", "A line of notes.\n" * 20)
        child = world.terminal(columns=160)
        watch(child, b"scripted")
        marks = [cpu_ms(child.pid)]
        for turn in range(1, turns + 1):
            answer = f"The notes hold **twenty** lines.\n\nEND{turn}X"
            world.server.model.add(call("read", path="notes.txt"), answer)
            world.server.model.requests.clear()
            child.send(f"\x1b[200~question {turn}\x1b[201~")
            watch(child, b"question")
            child.send("\r")
            watch(child, f"END{turn}X".encode())
            if turn % STRETCH == 0:
                marks.append(cpu_ms(child.pid))
    return [(after - before) / STRETCH for before, after in itertools.pairwise(marks)]
