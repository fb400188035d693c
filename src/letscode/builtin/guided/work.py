"""A job from its start to its last words, and whatever sends it back to work after them."""

from letscode import CheckFailure, Context, SchemaFault, code_block
from letscode.builtin.guided import prompts, steps
from letscode.builtin.guided.job import Job, Ran
from letscode.builtin.guided.location import excerpts, files_for
from letscode.builtin.guided.plan import Step

_QUOTED_CHARS = 400


async def work(ctx: Context) -> None:
    job = Job(ctx)
    await steps.carry_out(job)
    faults: list[str] = []
    while True:
        news = await job.relay.end_turn(await _last_words(job, faults), [])
        faults += (found.fault for found in map(SchemaFault.of, news) if found)
        for failure in filter(None, map(CheckFailure.of, news)):
            job.project.is_stale = True
            await steps.mend(Ran(failure.command, failure.output, failed=True), job)


async def _last_words(job: Job, faults: list[str]) -> str:
    """With `--schema` it is the model's JSON, and `faults` are those of the JSON given so far."""
    wanted = next((s for s in job.relay.turn.request.sections if s.answer_schema is not None), None)
    done = [f"Changed {', '.join(job.changed)}."] if job.changed else []
    answer = ""
    if job.question_hints or wanted:
        await job.project.load()
        step = Step("question", job.text, job.question_hints)
        ran = (prompts.output(r.command, r.output, job.model.room // 4) for r in job.ran[-3:])
        seen = [*(list(ran) or await excerpts(step, await files_for(step, job), job)), *done]
        order = prompts.QUESTION.format(job.text, wanted.text if wanted else prompts.BRIEFLY)
        question = job.model.question(*seen, order, *faults[-1:])
        if wanted:
            return await job.model.answer(question, wanted.answer_schema, len(faults))
        answer = await job.model.answer(question, None, len(faults))
    done += dict.fromkeys(job.checks)
    for last in job.ran[-1:]:
        is_quoted = last.output and (len(last.output) <= _QUOTED_CHARS or not answer)
        quoted = f":\n{code_block(last.output)}" if is_quoted else "."
        done.append(f"`{last.command}` {'failed' if last.failed else 'ran'}{quoted}")
    return "\n\n".join(filter(None, [answer, " ".join(done)]))
