"""Having the model draft a commit message."""

import asyncio
import re

from letscode import (
    CHARS_PER_TOKEN,
    Context,
    GitError,
    LetscodeError,
    UserMessage,
    cut_middle,
    printable,
    run_git,
)

_EXAMPLES = 10
_MAX_DIFF_CHARS = 60_000
_FENCED = re.compile(r"^```\w*\n(.*?)\n```$", re.DOTALL | re.MULTILINE)
_PROMPT = """\
Write the git commit message for the changes below. Say what changed, and why if that is not \
plain. Follow the recent messages in language, form and length. If there are none, write a short \
imperative subject, and a body only if it is needed. Answer with the message and nothing else.
{wishes}
<recent_messages>
{examples}
</recent_messages>

<what_was_asked>
{requests}
</what_was_asked>

<changes>
{diff}
</changes>"""


async def draft_message(diff: str, wishes: str, ctx: Context) -> str:
    """Ask with what the conversation and a helper are told, which has any rules about commits."""
    await ctx.agent.ensure_model()
    room = min(ctx.agent.window * CHARS_PER_TOKEN // 3, _MAX_DIFF_CHARS)
    requests = (m.typed for m in ctx.session.messages if isinstance(m, UserMessage))
    prompt = _PROMPT.format(
        wishes=f"The user adds: {wishes.strip()}\n" if wishes.strip() else "",
        examples=cut_middle(await asyncio.to_thread(_recent_messages, ctx), room // 4),
        requests=cut_middle("\n".join(requests), room // 4),
        diff=cut_middle(diff, room),
    )
    sections = (await ctx.agent.next_request()).sections
    for added in await ctx.fire("helper_sections"):
        sections += [section for section in added if section not in sections]
    answer = await ctx.complete(prompt, system="\n\n".join(s.text for s in sections))
    answer = printable(answer).strip()
    if fenced := _FENCED.fullmatch(answer):
        answer = fenced[1].strip()
    if not answer:
        raise LetscodeError("The model wrote no commit message. Try again.")
    return answer


def _recent_messages(ctx: Context) -> str:
    words = ("log", f"-{_EXAMPLES}", "--no-merges", "--no-show-signature", "--format=%B---")
    try:
        return run_git(ctx.settings.project_root, *words).decode(errors="replace")
    except GitError:  # There is no commit yet.
        return ""
