"""What `letscode doctor` says of the local engine."""

import contextlib
import re
import time

from letscode import (
    Context,
    Finding,
    LLMMessage,
    ProviderError,
    Request,
    Sampling,
    StreamEvent,
    new_id,
)
from letscode_local import machine
from letscode_local.server import Server

_TRIAL_TOKENS = 32
_TRIAL = f"Go on counting, up to 200: {', '.join(map(str, range(1, 50)))}"


async def examine(server: Server, ctx: Context) -> list[Finding]:
    return [_build(server), await _speed(server, ctx)]


def _build(server: Server) -> Finding:
    """Check that the engine uses the processor's vector instructions."""
    name, features = server.engine.name, server.instructions_in_use()
    if features is None or not machine.has_avx2():
        return Finding("ok", "engine", f"{name}.")
    if re.search(r"\bAVX2 ?= ?1", features):
        return Finding("ok", "engine", f"{name}, with the processor's vector instructions.")
    return Finding(
        "warn",
        "engine",
        f"This {name} leaves the processor's AVX2 instructions unused, so whatever a graphics card "
        "does not take runs at less than half speed. Put a build from "
        "https://github.com/ggml-org/llama.cpp/releases on PATH.",
    )


async def _speed(server: Server, ctx: Context) -> Finding:
    """Time how fast the model reads a short prompt and writes a reply."""
    arrivals: list[float] = []

    async def note_time(event: StreamEvent) -> None:
        arrivals.append(time.monotonic())

    request = Request(
        model=server.model,
        messages=[LLMMessage.user(f"{new_id()}\n{_TRIAL}")],  # A new start is in no cache.
        max_tokens=_TRIAL_TOKENS,
        sampling=Sampling(temperature=0),
        timeout=ctx.settings.timeout,
    )
    start = time.monotonic()
    try:
        async with contextlib.aclosing(server.engine.provider(server.model, ctx)) as provider:
            usage = (await provider.stream(request, note_time)).usage
    except ProviderError as error:
        return Finding("FAIL", "speed", str(error))
    if not usage or usage.output_tokens < 2:
        return Finding("skip", "speed", "The reply was too short to time.")
    reads = usage.input_tokens / (arrivals[0] - start)
    writes = (usage.output_tokens - 1) / (arrivals[-1] - arrivals[0])
    return Finding(
        "ok", "speed", f"It reads {reads:,.0f} tokens a second and writes {writes:,.1f}."
    )
