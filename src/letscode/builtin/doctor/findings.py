"""The checks of `letscode doctor`."""

import asyncio
from collections.abc import AsyncIterator, Iterator

from letscode import (
    Context,
    Finding,
    LetscodeError,
    LLMMessage,
    Model,
    ProviderError,
    ReplyMeta,
    Request,
    Section,
    ToolSpec,
)
from letscode.config.file import user_config
from letscode.config.sources import load_settings
from letscode.llm.addresses import shown_url
from letscode.llm.client import ask_once, greet
from letscode.llm.failures import PolicyError
from letscode.llm.models.catalog import Catalog
from letscode.llm.models.keys import keys_path
from letscode.workspace.sandbox.confinement import unavailable_reason

_SMALL_WINDOW = 16_000
_PATIENCE_SECONDS = 10
_PING = ToolSpec(
    "ping",
    "Check the connection.",
    {
        "type": "object",
        "properties": {"word": {"type": "string", "enum": ["hello"]}},
        "required": ["word"],
    },
)


async def examine(ctx: Context) -> AsyncIterator[Finding]:
    """Run every check, and yield each finding as soon as it is known."""
    for finding in _config(ctx):
        yield finding
    unchecked = ["endpoint", "key", "window", "tool call"]
    async for finding in _model(ctx):
        unchecked = [subject for subject in unchecked if subject != finding.subject]
        yield finding
    for subject in unchecked:
        yield Finding("skip", subject, "Not checked, because of the failure above.")
    if reason := unavailable_reason():
        yield Finding("warn", "sandbox", f"Commands cannot be confined: {reason}")
    else:
        yield Finding("ok", "sandbox", "Commands can be confined.")
    for finding in _plugins(ctx):
        yield finding
    for findings in await ctx.fire("doctor"):
        for finding in findings:
            yield finding


def _config(ctx: Context) -> Iterator[Finding]:
    settings = ctx.settings
    problems: list[str] = []
    load_settings(settings.cwd, settings.project_root, settings.flags, problems.append)
    Catalog(problems.append)
    if keys_path().exists() and keys_path().stat().st_mode & 0o077:
        problems.append(f"Others can read {keys_path()}. Run `chmod 600` on it.")
    for problem in problems:
        yield Finding("FAIL", "config", problem)
    if settings.withheld:
        ignored = ", ".join(settings.withheld)
        yield Finding("warn", "config", f"Ignored until you run `letscode trust`: {ignored}.")
    if not problems:
        path = user_config()
        absent = f"There is no {path}; `letscode --init` writes one."
        yield Finding("ok", "config", str(path) if path.exists() else absent)


async def _model(ctx: Context) -> AsyncIterator[Finding]:
    try:
        model = await ctx.agent.ensure_model()
    except LetscodeError as error:
        yield Finding("FAIL", "model", str(error))
        return
    yield Finding("ok", "model", f"{model.name}, through the {model.api} API.")
    answers = Finding("ok", "endpoint", f"{shown_url(model.base_url) or model.api} answers.")
    source = model.facts.key_source or "its plugin"
    try:
        await _greet(model, ctx)
    except ProviderError as error:
        about_the_key = error.status in (401, 402, 403) or "api key" in str(error).lower()
        if about_the_key and not isinstance(error, PolicyError):
            yield answers
            sent = f"Replace the key in {source}." if model.api_key else _how_to_give_a_key(model)
            yield Finding("FAIL", "key", f"{str(error).partition('. Check the API')[0]}. {sent}")
        else:
            yield Finding("FAIL", "endpoint", str(error))
        return
    yield answers
    yield Finding("ok", "key", f"Accepted; from {source}." if model.api_key else "None is needed.")
    yield _window(model)
    yield await _tool_call(model, ctx)


async def _greet(model: Model, ctx: Context) -> None:
    """Send the smallest request, and say so if the answer is slow.

    A server may be silent for minutes while it loads a model, so the wait is not cut short.
    """
    timeout = ctx.settings.timeout
    notice = (
        "No answer yet. The server may be loading the model, or may hang. "
        f"Waiting up to {timeout:g} s (--timeout); Ctrl+C stops."
    )
    timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, ctx.ui.notify, notice)
    try:
        await greet(ctx.agent.providers[model.api], model, timeout)
    finally:
        timer.cancel()


def _how_to_give_a_key(model: Model) -> str:
    service = Catalog(lambda _: None).services.get(model.provider)
    if service and service.key_variables and service.base_url == model.base_url:
        return f"No key was sent. Set {service.key_variables[0]}, or pass --api-key."
    return (
        "No key was sent, since a vendor's key goes to no other address. Pass --api-key, or name "
        "this server's variable with api_key_env beside base_url in config.toml."
    )


def _window(model: Model) -> Finding:
    source = model.facts.window_source
    size = f"{model.context_window:,} tokens, {source}."
    if source == "assumed":
        return Finding("warn", "window", f"{size} If wrong, set context_window in config.toml.")
    if model.context_window < _SMALL_WINDOW:
        remedy = "Give the server 32,768 or more (llama-server: -c), and context_window too if set."
        return Finding("warn", "window", f"{size} That is little for coding. {remedy}")
    return Finding("ok", "window", size)


async def _tool_call(model: Model, ctx: Context) -> Finding:
    request = Request(
        model=model,
        sections=[Section("doctor", "Reply only with a tool call.")],
        messages=[LLMMessage.user("Call the tool ping with the word hello.")],
        tools=[_PING],
        max_tokens=min(2048, model.context_window // 16),
        timeout=ctx.settings.timeout,
    )
    remedy = (
        "Choose a model trained to use tools. llama-server needs --jinja; vLLM needs "
        "--enable-auto-tool-choice and --tool-call-parser."
    )
    try:
        reply = await ask_once(ctx.agent.providers[model.api], request)
    except ProviderError as error:
        if model.facts.tools is not False:
            return Finding("FAIL", "tool call", f"{str(error).rstrip('.')}. {remedy}")
        failure = "The server refuses tools for this model."
    else:
        if reply.tool_calls and not ReplyMeta.of(reply).invalid_calls:
            return Finding("ok", "tool call", "The model made one.")
        failure = "The model was asked for one and made none."
    # A model that is run on one's own server may just be small.
    if model.facts.server or model.facts.tools is False:
        return Finding("warn", "tool call", f"{failure} Guided mode can lead it. Else: {remedy}")
    return Finding("FAIL", "tool call", f"{failure} {remedy}")


def _plugins(ctx: Context) -> Iterator[Finding]:
    plugins = ctx.agent.plugins
    for plugin in plugins:
        if plugin.error:
            remedy = f'Mend or remove it, or add "{plugin.name}" to disable under [plugins].'
            yield Finding("FAIL", "plugins", f"{plugin.name}: {plugin.error}. {remedy}")
    working = [plugin for plugin in plugins if not plugin.error and not plugin.disabled]
    added = ", ".join(plugin.name for plugin in working if plugin.origin != "built-in")
    yield Finding("ok", "plugins", f"{len(working)} loaded; not built in: {added or 'none'}.")
