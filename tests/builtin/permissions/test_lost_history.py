"""Even `auto` mode asks before a command that may destroy git history."""

import pytest

from letscode import ToolCall
from letscode.testing import RecordingUI

DESTROYS = r"""
rm -rf .git
cd . && rm -r ./.git/
rm -rf .* *
rm -rf .git/objects
rm -rf ../project
rm -rf ../*
rm -rf {build,.git}
rm -rf .{venv,git}
rm -rf "$PWD"
rm -rf "$PWD/../project"
for name in build .git; do rm -rf "$name"; done
git push -f
git push --force-with-lease
git push --force-w=main origin
git push --prune origin
git push origin +main
git push origin :old
git -C . stash clear
git reflog expire --all
git gc --prune=now
find . -name .git -exec rm -r {} +
find . -mindepth 1 -delete
find . -maxdepth 1 -exec rm -rf {} +
find -type f -delete
find . -type f -print0 | xargs -0 rm
rm -rf $(find . -name .git)
"""
KNOWN_ONLY_WHEN_RUN = r"""
rm -rf $(pwd)
rm -rf "`pwd`/"
rm -rf "$(git rev-parse --show-toplevel)"
rm -fR "$target"
rm --recursive ${target:?}/*
rm -rf ./$name
rm -rf "$target/.git"
rm -rf "$target/.."
here=$(pwd); cd ..; rm -rf "$here"
a=$a$a; rm -rf $a
cd "$target" && rm -rf ../project
ls -A | xargs rm -rf
find "$target" -delete
"""
HARMLESS = r"""
rm .git/index.lock
rm -rf build .gitignore
rm -rf *
rm -rf {build,dist}
rm -f "$file"
rm -rf "$target/build" "$PWD/dist" build/$name "$HOME/.cache/x" /tmp/work.$$ out-$n
scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; cd "$scratch" && rm -rf *
out=build; rm -rf "${out}"
for name in build dist; do rm -rf "$name"; done
git ls-files '*.orig' | xargs rm
git push -u origin main
git push --force-if-includes -o ci.skip
git push -n --force
git gc
git stash
git reflog
echo rm -rf .git
find . -path ./.git -prune -o -name x -exec rm {} +
find . -name '*.o' -delete
find "$target" -name '*.o' -delete
find . -maxdepth 1 -type f -delete
find . -name __pycache__ | xargs rm -rf
rm -rf $(find . -name __pycache__)
find build -delete
find . -type d -empty -delete
"""


@pytest.mark.parametrize(
    ("lines", "asks"),
    [(DESTROYS, True), (KNOWN_ONLY_WHEN_RUN, True), (HARMLESS, False)],
    ids=["destroys", "known only when run", "harmless"],
)
async def test_auto_asks_before_history_is_destroyed(make_agent, lines, asks):
    agent = await make_agent(ui=(ui := RecordingUI()))
    wrong = []
    for command in lines.strip().splitlines():
        ui.questions.clear()
        await agent.gate(ToolCall("1", "bash", {"command": command}), agent.tools["bash"])
        if any("no way back" in question for question in ui.questions) != asks:
            wrong.append(command)
    assert wrong == []
