"""`/review`: finding the changes, and listing what a helper makes of them."""

import ast
import re
import shlex
from typing import NamedTuple

from letscode import (
    CHARS_PER_TOKEN,
    Context,
    LetscodeError,
    cut_middle,
)
from letscode.builtin.task.helpers import run_helper
from letscode.builtin.task.state import Helpers, Review
from letscode.workspace.files.credentials import withheld

_WEIGHTS = ("high", "medium", "low")
_MAX_DIFF_CHARS = 200_000
_LEAST_FILE_CHARS = 300
_MAX_OUTPUT_CHARS = 16 << 20
_MAX_NEW_FILES = 200
_GIT_SECONDS = 120
_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_FINDING = re.compile(
    r"[\W\d]*(high|medium|low)\b[\s*:|\])—–-]*`?(.+?:\d+)(?:[-–]\d+)?[`*]*[\s:|—–-]+(.+)", re.I
)
_BRIEF = """\
Review {subject} as a careful colleague. Look for bugs, lost data, security holes, broken callers \
and missing tests. Read the code around a change before you judge it. Leave out matters of taste.
The paths below are relative to {root}.
{wishes}
Answer with one line for each finding and nothing else, or with "No findings.":
WEIGHT PATH:LINE What is wrong, and what to do.
WEIGHT is high, medium or low.

<diff>
{diff}
</diff>
{untracked}"""


class _Finding(NamedTuple):
    weight: str
    place: str
    text: str


async def review_changes(words: str, ctx: Context) -> None:
    base, wishes = await _base_and_wishes(words, ctx)
    start, subject = await _starting_point(base, ctx)
    changed = await _names(ctx, f"diff --name-only --no-renames {start}")
    untracked = await _names(ctx, "ls-files --others --exclude-standard")
    if not changed and not untracked:
        raise LetscodeError(f"There is nothing to review in {subject}. Name a base: /review main")
    new_files = untracked[:_MAX_NEW_FILES]
    unseen = await withheld(changed + new_files, ctx)
    left_out = f", {len(unseen):,} left out as credentials or by a rule" if unseen else ""
    ctx.ui.notify(f"Reviewing {subject}: {len(changed) + len(untracked):,} changed{left_out}.")
    brief = _BRIEF.format(
        subject=subject,
        wishes=f"The user asks of this review: {wishes}\n" if wishes else "",
        root=ctx.settings.project_root,
        diff=await _diff(start, unseen, ctx),
        untracked=_new_files_note([name for name in new_files if name not in unseen]),
    )
    ctx.state(Helpers).cost_before = ctx.agent.usage.cost_usd or 0.0

    async def report_step(line: str) -> None:
        ctx.ui.notify(f"· {line.rstrip()}")

    text = _as_sorted_list(await run_helper(brief, ctx, write=False, report_step=report_step))
    ctx.session.append(Review(subject, text).entry())
    ctx.ui.show(text, "markdown")


async def _base_and_wishes(words: str, ctx: Context) -> tuple[str, str]:
    """Take the first word for the base if git knows it, and all other words for wishes."""
    first, *rest = words.split(maxsplit=1) or [""]
    commit = shlex.quote(f"{first}^{{commit}}")
    if first and await _git(ctx, f"rev-parse --verify --quiet --end-of-options {commit}"):
        return first, "".join(rest)
    if first and not rest:  # It may be a mistyped branch, which must not go unnoticed.
        ctx.ui.notify(f"{first} is no branch or commit, so it is taken as what to look at.")
    return "", words


async def _starting_point(base: str, ctx: Context) -> tuple[str, str]:
    """Find the commit to compare the files with, and the changes in words."""
    found = await ctx.env.run("git rev-parse --git-dir", timeout=_GIT_SECONDS)
    if found.exit_code != 0:
        raise LetscodeError(
            "/review needs a git repository. /diff shows the last run's changes.\n"
            + found.output.strip()
        )
    if base:
        if start := await _git(ctx, f"merge-base -- {shlex.quote(base)} HEAD"):
            return start, f"the changes since {base}"
        raise LetscodeError(f"{base} is no branch or commit that HEAD shares history with.")
    if not await _git(ctx, "rev-parse --verify --quiet HEAD"):
        return str(await _git(ctx, "hash-object -t tree /dev/null")), "the new project"
    if not await _git(ctx, "--no-optional-locks status --porcelain"):
        for usual in _USUAL_BASES:
            if start := await _git(ctx, f"merge-base {usual} HEAD"):
                return start, f"the changes since {usual}"
    return "HEAD", "the uncommitted changes"


async def _diff(start: str, unseen: list[str], ctx: Context) -> str:
    exclusions = shlex.join(f":(exclude,literal){name}" for name in unseen)
    await ctx.agent.ensure_model()  # Until then, the window is a guess.
    room = min(ctx.agent.window * CHARS_PER_TOKEN // 3, _MAX_DIFF_CHARS)
    diff = await _git(ctx, f"diff --no-ext-diff {start} -- . {exclusions}")
    if diff is None:
        raise LetscodeError(f"git could not show the changes. Run `git diff {start}` to see why.")
    if len(diff) <= room:
        return diff
    ctx.ui.notify("The diff is too long to send whole, so its longest files are cut.", "warning")
    advice = f"[Long files are cut. See the rest of one with `git diff {start} -- PATH`.]"
    return f"{_with_long_files_cut(diff, room)}\n{advice}"


def _with_long_files_cut(diff: str, room: int) -> str:
    """Share the room among the files, so that a lock file cannot crowd out the code."""
    files = re.split(r"\n(?=diff --git )", diff)
    shortest_first = sorted(range(len(files)), key=lambda index: len(files[index]))
    room_left = room
    for done, index in enumerate(shortest_first):
        share = max(room_left // (len(files) - done), _LEAST_FILE_CHARS)
        files[index] = cut_middle(files[index], share)
        room_left -= len(files[index]) + 1
    # With very many files, even the least share of each is too much.
    return cut_middle("\n".join(files), room + _LEAST_FILE_CHARS)


def _new_files_note(names: list[str]) -> str:
    return "\n".join(["These files are new, so read them too:", *names]) if names else ""


async def _names(ctx: Context, words: str) -> list[str]:
    listing = await _git(ctx, words)
    if listing is None:
        raise LetscodeError(f"git could not list the changes. Run `git {words}` to see why.")
    # git writes a name with a quote or a control character as a C string, which Python reads too.
    lines = filter(None, listing.split("\n"))
    return [ast.literal_eval(line) if line.startswith('"') else line for line in lines]


async def _git(ctx: Context, words: str) -> str | None:
    """Run git where the tools work, and return its output, or None if it failed.

    Not `run_git`: `diff` and `status` run the repository's filters, which belong in the sandbox.
    """
    git = f"git -C {shlex.quote(str(ctx.settings.project_root))} -c core.quotepath=off"
    result = await ctx.env.run(
        f"{git} {words} 2>/dev/null", timeout=_GIT_SECONDS, max_chars=_MAX_OUTPUT_CHARS
    )
    return result.output.strip() if result.exit_code == 0 else None


def _as_sorted_list(report: str) -> str:
    """List the findings, heaviest first, and then any lines that are not in their form."""
    findings: list[_Finding] = []
    remarks: list[str] = []
    for line in report.splitlines():
        if found := _FINDING.fullmatch(line):
            findings.append(_Finding(found[1].lower(), found[2], found[3]))
        elif findings and line[:1].isspace():
            findings[-1] = findings[-1]._replace(text=f"{findings[-1].text} {line.strip()}")
        else:
            remarks.append(line)
    findings.sort(key=lambda finding: _WEIGHTS.index(finding.weight))
    rows = [f"{n}. **{f.weight}** `{f.place}` {f.text}" for n, f in enumerate(findings, 1)]
    return "\n".join([*rows, "", *remarks]).strip()
