"""Telling the model what the sandbox refused, since programs seldom give it as the cause."""

from letscode import Sandbox, one_line

_SHOWN = 4


def sandbox_hint(refusals: tuple[str, ...], sandbox: Sandbox) -> str:
    listed = "; ".join(one_line(refusal, 300) for refusal in refusals[:_SHOWN])
    more = "; and more" if len(refusals) > _SHOWN else ""
    if not sandbox.writable:
        advice = "It is read-only while you plan, review or search."
    elif all("the user" in refusal for refusal in refusals):
        advice = "Do not try to get around that."
    else:
        advice = "Only if the task needs that, ask the user by running it with unsandboxed=true."
    return f"The sandbox refused {listed}{more}. {advice}"
