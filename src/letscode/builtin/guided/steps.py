"""Carries out a plan, step by step."""

from difflib import get_close_matches

from letscode import LetscodeError, cut_middle, one_line
from letscode.builtin.guided import drafts, prompts, words
from letscode.builtin.guided.change import change
from letscode.builtin.guided.faults import breaks_syntax
from letscode.builtin.guided.job import Job, Ran
from letscode.builtin.guided.location import (
    CLEAR_SCORE,
    excerpts,
    files_for,
    is_for_a_value,
    matches_for,
)
from letscode.builtin.guided.model import REMEDY, TRIES, object_of, text_among
from letscode.builtin.guided.plan import EDITS, Step, plan_for
from letscode.builtin.guided.project import is_test
from letscode.builtin.guided.rename import names_beside_files, rename

_NEW_FILE_TOKENS = 1_500


async def carry_out(job: Job) -> None:
    steps = await _joined(await plan_for(job.text, job.model), job)
    # The model often misses a rename. A known name beside an unknown one can mean little else.
    has_only_names = not (words.values_in(job.text) or "(" in job.text)
    is_one_change = [step.kind for step in steps] in (["change"], ["bug"])
    if has_only_names and is_one_change and await rename(Step("rename", job.text), job):
        return
    job.question_hints = " ".join(step.hints for step in steps if step.kind == "question")
    if {step.kind for step in steps} <= set(EDITS):  # New code would mislead the later searches.
        steps.sort(key=lambda step: step.kind in ("add", "function"))
    for step in steps:
        if step.kind == "run":
            await _run(step.text, job, step.hints)
        elif step.kind == "create":
            await _create(step, job)
        elif step.kind in EDITS:
            await _edit(step, job)
        elif step.kind == "rename" and not await rename(step, job):
            await _edit(step._replace(kind="change"), job)
        elif step.kind == "keep":
            job.checks.append(f'Nothing was changed for "{step.text}".')
    if job.ran and (last := job.ran[-1]).failed:
        if job.changed or any(map(is_test, job.project.named_in(job.text))):
            await mend(last, job)
        elif not job.question_hints:
            raise LetscodeError(f"`{last.command}` failed: {one_line(last.output[-300:], 300)}")


async def _joined(steps: list[Step], job: Job) -> list[Step]:
    """Join the parts that are about one thing. A request that is not divided is kept whole."""
    project = job.project
    work = [step for step in steps if step.kind not in ("run", "question", "keep")]
    subjects = [await _subject(step, job) for step in work] if work[1:] else []
    has_one_new_file = len(project.others_in(job.text)) == 1 and not project.named_in(job.text)
    is_one_text = steps[0].kind == "create" and has_one_new_file
    is_one_text |= steps[0].kind == "comment" and not any(step.values for step in work[1:])
    if not work or (len({*subjects} - {None}) > 1 and not is_one_text):
        return steps
    clear = [step for step, subject in zip(work, subjects, strict=False) if subject]
    lead = (work if is_one_text or not clear else clear)[0]
    is_limited = work == [lead] and any(step.kind == "keep" for step in steps)
    hints = " ".join(step.hints for step in work if step is lead or lead.kind != "rename")
    whole = Step(lead.kind, lead.text if is_limited else job.text, hints)
    return [whole if step is lead else step for step in steps if step is lead or step not in work]


async def _subject(step: Step, job: Job) -> object:
    """Give what the step is about, or None if it only gives a reason or tells how things are."""
    if step.kind == "rename":  # It reaches every file at once.
        return tuple(names_beside_files(step.hints, job)[:1])
    if step.kind == "create":
        return None if job.project.named_in(step.hints) else step
    texts = await files_for(step, job)
    found = await matches_for(step._replace(kind="change"), texts, job)
    if not found or found[0].score < CLEAR_SCORE:
        return None if step.kind == "bug" else step
    if step.kind == "function" or step.function_new_to(texts):
        return step
    best = found[0]
    if step.kind == "change" and step.values and not step.values_new_to(best.line):
        return None
    return best.source.name, best.focus if is_for_a_value(best, step) else best.start


async def mend(failure: Ran, job: Job) -> None:
    """Make a command pass. Changing its test would be quickest, and is seldom what is meant."""
    project = job.project
    tests = await project.texts(filter(is_test, project.named_in(failure.command)))
    hints = "\n".join([*(text[:1_000] for text in tests.values()), failure.output])
    texts = await project.texts([*job.changed, *project.named_in(job.text)])
    texts |= await project.texts(project.named_in(failure.output))
    if all(map(is_test, texts)):
        texts = await project.searchable()
    code = {name: text for name, text in texts.items() if not is_test(name)}
    await change(Step("bug", job.text, hints), code, job, failure)


async def _run(text: str, job: Job, reason: str) -> Ran:
    """Have the model write a command, and again if the shell cannot even start that."""
    named = job.project.named_in(text)
    context = [reason if named else ", ".join([job.project.listing, *job.changed])]
    for _ in range(TRIES):
        question = job.question(*context, prompts.COMMAND.format(text))
        form = object_of(command=text_among())
        command = (await job.model.fill(question, form, prompts.COMMANDS))["command"]
        for name in named:  # The model is apt to misspell it.
            for word in get_close_matches(name, job.project.others_in(command), 1, 0.8):
                command = command.replace(word, name)
        if others := [name for name in named if is_test(name) and name not in command]:
            text = f"Run {others[0]}"
            continue
        is_repeat = job.ran and job.ran[-1].command == command and not job.changed
        ran = job.ran.pop() if is_repeat else await job.run(command)
        if ran.could_start:
            job.ran.append(ran)
            return ran
        context = [prompts.output(command, ran.output, 400), job.project.listing]
    raise LetscodeError(f"`{command}` could not be used. Give the command to run.")


async def _edit(step: Step, job: Job) -> None:
    named = job.project.named_in(step.text)
    ran = job.ran[-1] if job.ran and (step.kind == "bug" or job.ran[-1].failed) else None
    tests = list(filter(is_test, named))
    says_what_to_write = step.kind != "change" or words.values_in(step.text)
    if tests and (step.kind == "bug" or tests != named or not says_what_to_write):
        ran = ran or await _run(f"Run {tests[0]}", job, f"Request: {cut_middle(job.text, 400)}")
        if not ran.failed and step.kind == "bug":
            return
    if ran and ran.failed:
        await mend(ran, job)
    elif not ran or named or words.symbols_in(step.text):
        await change(step, await files_for(step, job), job)


async def _create(step: Step, job: Job) -> None:
    project, named = job.project, job.project.named_in(step.text)
    new = [name for name in project.others_in(step.text) if not await project.exists(name)]
    if named and not new:
        return await _edit(step._replace(kind="add"), job)
    question = job.question(project.listing, prompts.task(step.text, "Which file do you write?"))
    name = await job.model.choose(question, "path", new)
    if await project.exists(name):
        return await _edit(step._replace(kind="add", text=f"{step.text} ({name})"), job)
    used = await excerpts(step, await project.texts(named), job)
    question = job.question(*used, prompts.task(step.text, prompts.NEW.format(name)))
    for attempt in range(TRIES):
        reply = await job.model.code(prompts.NEW_FILES, question, attempt, _NEW_FILE_TOKENS)
        for text in drafts.code_blocks(reply, name):
            # An empty first draft is mostly a slip.
            if (text.strip() or attempt) and not breaks_syntax(name, "", text):
                job.checks.append(f"The new {name} is not tested.")
                return await job.save({name: ("", f"{text}\n" if text else "")})
    raise LetscodeError(f"The model wrote no sound text for {name}. {REMEDY}")
