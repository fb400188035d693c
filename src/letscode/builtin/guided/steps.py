"""Carries out a plan, step by step."""

from dataclasses import replace

from letscode import LetscodeError, one_line
from letscode.builtin.guided import drafts, location, prompts, words
from letscode.builtin.guided.change import change
from letscode.builtin.guided.faults import breaks_syntax
from letscode.builtin.guided.job import Job, Ran
from letscode.builtin.guided.model import REMEDY, TRIES
from letscode.builtin.guided.plan import Step, plan_for
from letscode.builtin.guided.project import is_test
from letscode.builtin.guided.rename import names_beside_files, rename

_NEW_FILE_TOKENS = 1_500
_LOST = ""  # The subject of a bug that no place was found for.


async def carry_out(job: Job) -> None:
    await job.project.load()
    steps = await _joined(await plan_for(job.text, job.model), job)
    job.question_hints = " ".join(step.hints for step in steps if step.kind == "question")
    for step in steps:
        await job.project.load()
        if step.kind == "run":
            await _run(step.text, job)
        elif step.kind == "create":
            await _create(step, job)
        elif step.kind == "keep":
            job.checks.append(f'Nothing was changed for "{step.text}".')
        elif step.kind != "question" and not await rename(step, job):
            await _edit(step, job)
    if job.ran and (last := job.ran[-1]).failed:
        await job.project.load()
        if job.changed or any(map(is_test, job.project.named_in(job.text))):
            await mend(last, job)
        elif not job.question_hints:
            raise LetscodeError(f"`{last.command}` failed: {one_line(last.output[-300:], 300)}")


async def _joined(steps: list[Step], job: Job) -> list[Step]:
    """Join the parts that are about one thing. A request that is not divided is kept whole."""
    work = [step for step in steps if step.kind not in ("run", "question", "keep")]
    subjects = {step: await _subject(step, work[0], job) for step in work if work[1:]}
    job.checks += [f'No place was found for "{s.text}".' for s in subjects if subjects[s] == _LOST]
    if not work or len({*subjects.values()} - {None, _LOST}) > 1:
        return steps
    lead = next(filter(subjects.get, work), work[0])
    is_limited = work == [lead] and any(step.kind == "keep" for step in steps)
    hints = " ".join(step.hints for step in work if step is lead or lead.kind != "rename")
    whole = Step(lead.kind, lead.text if is_limited else job.text, hints)
    return [whole if step is lead else step for step in steps if step is lead or step not in work]


async def _subject(step: Step, first: Step, job: Job) -> object:
    """Give what the step is about, or None if it only gives a reason or describes new text."""
    if step.kind == "rename":  # It reaches every file at once.
        return tuple(names_beside_files(step.hints, job)[:1])
    if first.kind == "create" and len(job.project.paths_in(job.text)) == 1:
        return None
    if step.kind in ("create", "function") or _new_function(step, job):
        return step
    may_describe = step is not first and not step.values and step.kind not in ("bug", "delete")
    if may_describe and first.kind == "comment":
        return None
    texts = await location.files_for(step, job)
    found = await location.places_for(replace(step, kind="change"), texts, job)
    if not found or (best := found[0]).score < location.CLEAR_SCORE:
        return _LOST if step.kind == "bug" else step
    is_so_already = step.kind == "change" and step.values and not step.values_new_to(best.line)
    if is_so_already or (may_describe and first.kind == "function" and best.function):
        return None
    return best.source.name, best.focus if step.values or not best.function else best.start


def _new_function(step: Step, job: Job) -> bool:
    """Say whether the step writes a name as a call that no file has."""
    names = words.CALL.findall(step.text) if step.kind != "comment" and not step.values else []
    return any(all(name not in text for text in job.project.texts.values()) for name in names)


async def mend(failure: Ran, job: Job) -> None:
    """Make a command pass. Changing its test would be quickest, and is seldom what is meant."""
    await (project := job.project).load()
    used = project.texts_named_in(failure.command)
    clues = [job.text, *(used[name][:1_000] for name in used if is_test(name)), failure.output]
    named = project.texts_named_in(" ".join([*job.changed, job.text, failure.output]))
    texts = project.texts if all(map(is_test, named)) else named
    code = {name: text for name, text in texts.items() if not is_test(name)}
    await change(Step("bug", "\n".join(clues)), code, job, failure)


async def _run(text: str, job: Job) -> Ran:
    """Have the model write a command, and again if the shell cannot even start that."""
    named = job.project.named_in(text)
    context = [""] if named else [job.project.listing]
    for _ in range(TRIES):
        question = job.model.question(*context, prompts.COMMAND.format(text))
        command = await job.model.fill(question, "command", {"type": "string"}, prompts.COMMANDS)
        if others := [name for name in named if is_test(name) and name not in command]:
            text = f"Run {others[0]}"
        elif (ran := await job.run(command)).could_start:
            job.ran.append(ran)
            return ran
        else:
            context = [prompts.output(command, ran.output, 400), job.project.listing]
    raise LetscodeError(f"`{command}` could not be used. Give the command to run.")


async def _edit(step: Step, job: Job) -> None:
    """Make a change. If the step is about a command or a test, let that decide what is wrong."""
    named = job.project.named_in(step.text)
    ran = job.ran[-1] if job.ran and (step.kind == "bug" or job.ran[-1].failed) else None
    tests = list(filter(is_test, named))
    says_what_to_write = step.kind != "bug" and (step.kind != "change" or step.values)
    if tests and not ran and not (tests == named and says_what_to_write):
        ran = await _run(f"Run {tests[0]}", job)
    if ran and ran.failed:
        await mend(ran, job)
    elif not ran or step.kind != "bug" or ((named or words.symbols_in(step.text)) and not tests):
        texts = await location.files_for(step, job)
        kind = "function" if _new_function(step, job) else step.kind.replace("rename", "change")
        for part in [{n: texts[n]} for n in texts if named[1:] and kind == "change"] or [texts]:
            await change(replace(step, kind=kind), part, job)


async def _create(step: Step, job: Job) -> None:
    project, paths = job.project, job.project.paths_in(step.text)
    new = [name for name in paths if not await project.exists(name)]
    name = await job.choose(f"{project.listing}\nWhich file do you write?", "path", new or paths)
    if await project.exists(name):
        return await _edit(replace(step, kind="add", text=f"{step.text} ({name})"), job)
    used = await location.excerpts(step, project.texts_named_in(step.text), job)
    question = job.model.question(*used, prompts.TASK.format(step.text, prompts.NEW.format(name)))
    for attempt in range(TRIES):
        reply = await job.model.ask(prompts.NEW_FILES, question, attempt, _NEW_FILE_TOKENS)
        for text in drafts.code_blocks(reply, name):
            # An empty first draft is mostly a slip.
            if (text.strip() or attempt) and not breaks_syntax(name, "", text):
                job.checks.append(f"The new {name} is not tested.")
                return await job.save(name, "", f"{text}\n" if text else "")
    raise LetscodeError(f"The model wrote no sound text for {name}. {REMEDY}")
