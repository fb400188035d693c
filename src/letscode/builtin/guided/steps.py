"""One turn of guided mode: see how far the job has come, and make the next ordinary tool calls."""

from letscode import (
    AssistantMessage,
    Context,
    Image,
    LetscodeError,
    Request,
    SchemaFault,
    Stop,
    Text,
    TextDelta,
    ToolCall,
    ToolCallArgsDelta,
    ToolCallEnd,
    ToolCallStart,
    Turn,
    UsageReport,
    code_block,
    one_line,
    to_json,
)
from letscode.builtin.guided import changing, prompts
from letscode.builtin.guided.asking import Asker, Choices, opening
from letscode.builtin.guided.changing import call
from letscode.builtin.guided.choices import open_choices
from letscode.builtin.guided.finding import MAX_MATCHES
from letscode.builtin.guided.situation import Situation

MAX_FAILURES = 4
_QUOTED_CHARS = 400
_TOOL_OF = {"edit": "edit", "rename": "edit", "create": "write", "run": "bash", "read": "read"}
_REMEDY = "Name the file and the change more exactly, or try a larger model with /model."


async def next_reply(turn: Turn, ctx: Context) -> AssistantMessage:
    now = await Situation.of(turn.request, ctx)
    images = [part for part in now.progress.prompt.content if isinstance(part, Image)]
    ask = Asker(turn, opening(turn.request, ctx), images)
    _stop_if_stuck(now)
    offered = {tool.name for tool in turn.request.tools}
    calls: list[ToolCall] = []
    if not _schema_faults(turn.request):  # Then the work is done, and only the answer is not.
        calls = await _routine_calls(now) or await _chosen_calls(now, ask, offered)
    reply = AssistantMessage(tool_calls=calls, stop_reason="tool_calls" if calls else "end_turn")
    if not calls:
        reply.content = [Text(await _last_words(now, ask, turn.request))]
        await turn.report(TextDelta(reply.text.removeprefix(ask.shown)))
    for made in calls:
        await turn.report(ToolCallStart(made.id, made.name))
        await turn.report(ToolCallArgsDelta(made.id, to_json(made.arguments).decode()))
        await turn.report(ToolCallEnd(made.id))
    await turn.report(Stop(reply.stop_reason or "end_turn"))
    # A reply's usage shows how full the window is, so it is that of the last request alone.
    # The run's total counts every request.
    if usage := ask.last_reply.usage:
        reply.usage = usage
        await turn.report(UsageReport(usage))
    reply.meta = {"model": turn.request.model.name, "guided": True}
    if ask.drafts:
        reply.meta["reasoning"] = ask.drafts
    return reply


def _stop_if_stuck(now: Situation) -> None:
    actions = [step for step in now.progress.steps if step.is_change or step.command]
    names_only_missing_files = now.missing and not now.named and not now.withheld
    is_lost = names_only_missing_files and not now.task.may_create
    if is_lost and now.must_change_files and not now.task.starts_with_run and not actions:
        raise _unfinished(now, f"There is no file {now.missing[0]}. Check its name.")
    if refused := next((step for step in actions if step.refused), None):
        reason = refused.result.text.partition(". ")[0].rstrip(".")  # The rest is for a model.
        raise _unfinished(now, f"{refused.command or refused.path}: {reason}.")
    failed = [step for step in actions if step.failed]
    if len(failed) >= MAX_FAILURES and actions[-1].failed:
        last = failed[-1]
        problem = f"`{last.command}` still fails." if last.command else last.result.text
        raise _unfinished(now, f"{one_line(problem, 300)} {_REMEDY}")


def _unfinished(now: Situation, reason: str) -> LetscodeError:
    return LetscodeError(
        " ".join(filter(None, ["The job is not done.", _what_changed(now), reason]))
    )


async def _routine_calls(now: Situation) -> list[ToolCall]:
    """What takes no judgement: reading the likely files, and trying again what had failed."""
    progress, project = now.progress, now.project
    names: list[str] = []
    if not progress.steps and (now.named or not now.withheld):
        before = now.earlier[-1:]
        recent = [name for task in before for name in task.changed or task.seen]
        names = await project.likely(now.task, recent)
    if now.failure and (now.must_change_files or now.complaint):
        blamed = await project.texts(project.named_in(now.failure)[-MAX_MATCHES:])
        names += [*blamed, *await project.imported_by(blamed)]
    if unread := [name for name in dict.fromkeys(names) if name not in progress.tried]:
        return [call("read", path=name) for name in unread]
    commands = progress.commands
    if commands and commands[-1].failed and not progress.fresh_commands:
        return [call("bash", command=commands[-1].command)]
    return []


async def _chosen_calls(now: Situation, ask: Asker, offered: set[str]) -> list[ToolCall]:
    """No calls once the model has chosen to answer."""
    choices = {
        name: fields
        for name, fields in open_choices(now).items()
        if name == "answer" or _TOOL_OF[name] in offered
    }
    if not choices and not now.must_change_files:
        return []
    problem = "It needs a tool that is turned off, or a file that was not found."
    while choices:
        action = await ask.action(now.overview(prompts.NEXT_ACTION), choices)
        if action is None:
            raise _unfinished(now, f"The model chose none of the actions. {_REMEDY}")
        if action["action"] == "answer":
            return []
        if calls := await _calls_for(action, now, ask):
            return calls
        subject = action.get("path") or action.get("command") or action["old"]
        problem = f"The model found no way forward with {subject}. {_REMEDY}"
        choices = _without(action, choices)
    raise _unfinished(now, problem)


async def _calls_for(action: dict[str, str], now: Situation, ask: Asker) -> list[ToolCall]:
    """No calls if the action leads nowhere."""
    match action:
        case {"action": "run", "command": command}:
            is_repeat = any(step.command == command for step in now.progress.fresh_commands)
            return [] if is_repeat else [call("bash", command=command)]
        case {"action": "rename", "old": old, "new": new}:
            return await changing.rename(old, new, now)
        case {"path": name} if name in now.texts:
            return list(filter(None, [await changing.edit(name, now, ask)]))
        case {"action": "create", "path": name} if not await now.project.exists(name):
            return list(filter(None, [await changing.create(name, now, ask)]))
    name = action["path"]
    return [] if name in now.progress.tried else [call("read", path=name)]


def _without(action: dict[str, str], choices: Choices) -> Choices:
    rest = dict(choices)
    paths = rest.pop(action["action"]).get("path") or ()
    if others := [path for path in paths if path != action["path"]]:
        rest[action["action"]] = {"path": others}
    return rest


async def _last_words(now: Situation, ask: Asker, request: Request) -> str:
    """The last message: a list of what was done, after the model's answer to any question."""
    progress, task = now.progress, now.task
    last = progress.fresh_commands[-1] if progress.fresh_commands else None
    if last and last.failed and task.wants_change:
        raise _unfinished(now, f"`{last.command}` failed: {one_line(last.output, 300)}")
    if now.must_change_files and not progress.changed and not (last and task.wants_run):
        raise _unfinished(now, f"The model found nothing to change. {_REMEDY}")
    if wanted := next((s for s in request.sections if s.answer_schema is not None), None):
        question = now.overview(prompts.NEXT_ACTION)
        return await ask.json_answer(question, wanted, _schema_faults(request))
    answer = ""
    if task.wants_answer or not (progress.changed or last):
        answer = await ask.answer(now.overview(prompts.NEXT_ACTION))
    record = [_what_changed(now)]
    if last:
        verdict = "failed" if last.failed else "ran"
        is_quoted = len(last.output) <= _QUOTED_CHARS or not answer
        quoted = f":\n{code_block(last.output)}" if is_quoted else "."
        record.append(f"`{last.command}` {verdict}{quoted}")
    told = " ".join(filter(None, record))
    return "\n\n".join(filter(None, [answer, told]))


def _schema_faults(request: Request) -> list[str]:
    """What was wrong with each answer since the last step."""
    faults: list[str] = []
    for message in request.messages:
        if message.kind == SchemaFault.kind:
            faults.append(message.text)
        elif message.role != "assistant" and not message.kind:
            faults.clear()
    return faults


def _what_changed(now: Situation) -> str:
    changed = now.progress.changed
    return f"Changed {', '.join(changed)}." if changed else ""
