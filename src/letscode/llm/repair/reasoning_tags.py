"""Reasoning that a model wrote into its answer, between tags."""

import re

from letscode.llm.repair.call_openers import OPENER

TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",  # Gemma 4
    "<unused94>thought": "<unused95>",  # Gemma 3
}


def opening_tag(text: str) -> str | None:
    return next((tag for tag in TAGS if text.startswith(tag)), None)


def split_thinking(text: str, parsed_by_server: bool = False) -> tuple[str, str]:
    """Split text into reasoning and answer. Tags that an answer only mentions stay in it."""
    thoughts = []
    while tag := opening_tag(text.lstrip()):
        thought, _, text = text.lstrip().removeprefix(tag).partition(TAGS[tag])
        thoughts.append(thought.strip())
    if thoughts:
        return "\n\n".join(filter(None, thoughts)), text.lstrip()
    if parsed_by_server or not text:
        return "", text
    # Some chat templates put the opening tag in the prompt.
    for opening, closing in TAGS.items():
        thought, closed, answer = text.partition(closing)
        ends_a_paragraph = re.search(r"(^|[\n.!?])\Z", thought[-2:]) or answer.startswith("\n\n")
        if closed and ends_a_paragraph and not _quotes_the_tag(thought, opening):
            return thought.strip(), answer.lstrip()
    return "", text


def _quotes_the_tag(before: str, opening: str) -> bool:
    in_call = OPENER.search(before) or before.lstrip().startswith(("{", "["))
    return bool(in_call or opening in before or before.count("`") % 2)
