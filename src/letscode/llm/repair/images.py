"""Which images to leave out when a server refuses a request: as few as will do."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from letscode.core.errors import ProviderError
from letscode.core.messages import Image, LLMMessage, Part, Text
from letscode.core.model import Provider, Request
from letscode.llm.failures import PolicyError, TooLargeError
from letscode.llm.repair.trials import ignore_event, offenders, trial

UNSEEN = Text("[An image was left out here, because this model cannot take it.]")
_REFUSED = Text("[An image was left out here, because the server refused a request that had it.]")
_BLIND = (
    r"not support (image|vision)s?( input)?(?! \w)|image input is not|support image input"
    r"|mmproj|not a multimodal|content must be a string"
)
_COUNT_LIMIT = r"(?:at most|up to|maximum of|more than|limit of) (\d{1,4}) image"


class _Sent(NamedTuple):
    key: int
    image: Image


def without_refused(request: Request, refused: frozenset[int]) -> list[LLMMessage]:
    """Put a note in place of each image that the model cannot be sent."""
    blind = request.model.facts.vision is False
    if not refused and not blind:
        return request.messages

    def shown(message: LLMMessage, part: Part) -> Part:
        if not isinstance(part, Image):
            return part
        if blind:
            return UNSEEN
        return _REFUSED if _key(message, part) in refused else part

    return [
        replace(message, content=[shown(message, part) for part in message.content])
        for message in request.messages
    ]


async def to_leave_out(error: ProviderError, request: Request, provider: Provider) -> set[int]:
    """Find the keys of the images that may be to blame for `error`. Empty if none can be.

    `request` is the one before its repair, which may change the ids that the keys are made of.
    """
    sent = [
        _Sent(_key(message, part), part)
        for message in request.messages
        for part in message.content
        if isinstance(part, Image)
    ]
    if not sent or not _may_be_about_images(error):
        return set()
    complaint = str(error).lower()
    limit = re.search(_COUNT_LIMIT, complaint)
    if len(sent) == 1 or re.search(_BLIND, complaint):
        blamed = sent
    elif isinstance(error, TooLargeError):
        blamed = _half_of_the_bytes(sent)
    elif limit and int(limit[1]) < len(sent):
        blamed = sent[: len(sent) - int(limit[1])]
    else:

        async def attempt(some: list[_Sent]) -> None:
            await provider.stream(trial(request, *(one.image for one in some)), ignore_event)

        blamed = await offenders(sent, attempt) or sent[: len(sent) // 2]
    return {one.key for one in blamed}


def _key(message: LLMMessage, image: Image) -> int:
    """Identify an image by its call too, so that one that is read again gets another chance."""
    return hash((message.tool_call_id, image.data))


def _may_be_about_images(error: ProviderError) -> bool:
    """Whether it is a flat refusal. Servers refuse images in too many wordings to know."""
    if error.retryable or isinstance(error, PolicyError):
        return False
    return isinstance(error, TooLargeError) or error.status in (400, 404, 415, 422, 500, 501)


def _half_of_the_bytes(sent: list[_Sent]) -> list[_Sent]:
    """Pick one image that outweighs all the others, or else the oldest half of the bytes."""
    to_shed = sum(len(one.image.data) for one in sent) // 2
    largest = max(sent, key=lambda one: len(one.image.data))
    if len(largest.image.data) > to_shed * 1.5:
        return [largest]
    oldest = []
    for one in sent[:-1]:
        oldest.append(one)
        to_shed -= len(one.image.data)
        if to_shed <= 0:
            break
    return oldest
