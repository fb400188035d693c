"""How time and memory grow with the input. Each function fills a world and says what to run."""

import json

from letscode import folder_key
from letscode.testing import call
from tests.support import put


def _sessions_folder(world):
    return world.home / ".letscode/sessions" / folder_key(world.project)


def _session(entries):
    lines = []
    for n in range(entries):
        message = {
            "role": "assistant" if n % 2 else "user",
            "id": f"m{n}",
            "timestamp": n,
            "content": [{"type": "text", "text": f"Message {n} is about the parser. " * 6}],
        }
        lines.append({"_v": 2, "parent_id": f"m{n - 1}" if n else None, "msg": message})
    return "".join(json.dumps(line) + "\n" for line in lines)


def entries(world, size):
    """Entries in a session, `-c`"""
    put(_sessions_folder(world) / "long.jsonl", _session(size))
    return lambda: world.run(words=("-c", "-p", "go on"))


def sessions(world, size):
    """Sessions in a folder, `-c`"""
    for n in range(size):
        put(_sessions_folder(world) / f"{n}.jsonl", _session(2))
    return lambda: world.run(words=("-c", "-p", "go on"))


def notes(world, size):
    """Memory notes, one prompt"""
    for n in range(size):
        put(world.home / f".letscode/memory/n{n}.md", f"Service {n} is deployed by team {n}.\n")
    return lambda: world.run(words=("-p", "who deploys service 77?"))


def files(world, size):
    """Files in the project, a run that changes one"""
    for n in range(size):
        put(world.project / f"d{n // 100}/f{n}.txt", f"{n}\n")
    return lambda: world.run(call("bash", command="echo more >> d0/f0.txt"))


SIZES = {entries: 1_000, sessions: 1_000, notes: 1_000, files: 10_000}
