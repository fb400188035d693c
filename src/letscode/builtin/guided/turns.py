"""One turn of guided mode: the job goes on until it has calls to make, or its last words."""

from letscode import (
    AssistantMessage,
    CheckFailure,
    Context,
    LetscodeError,
    ProviderError,
    SchemaFault,
    Text,
    Turn,
    code_block,
)
from letscode.builtin.guided import prompts, steps
from letscode.builtin.guided.job import Job, Ran
from letscode.builtin.guided.location import excerpts, files_for
from letscode.builtin.guided.model import GuidedModel, prompt_of
from letscode.builtin.guided.plan import Step
from letscode.builtin.guided.project import Project
from letscode.builtin.guided.relay import Relay

_QUOTED_CHARS = 400


async def next_reply(turn: Turn, ctx: Context) -> AssistantMessage:
    relay, prompt = ctx.state(Relay), prompt_of(ctx)
    model = relay.model = GuidedModel(turn, ctx)
    # With `--attempts`, the same prompt can come again on a branch without the job's last reply.
    on_branch = {message.id for message in ctx.session.messages}
    if relay.prompt_id != prompt.id or relay.last_reply.id not in on_branch:
        await relay.stop()
        relay.start(prompt.id, _work(ctx))
    outcome = await relay.advance()
    # A reply's usage shows how full the window is, so it is that of the last request alone.
    reply = relay.last_reply = AssistantMessage(usage=model.last_reply.usage)
    reply.meta = {"model": turn.request.model.name, "guided": True}
    reply.meta |= {"reasoning": model.drafts} if model.drafts else {}
    if isinstance(outcome, str):
        reply.content, reply.stop_reason = [Text(outcome)], "end_turn"
    else:
        reply.tool_calls, reply.stop_reason = outcome, "tool_calls"
    return reply


async def _work(ctx: Context) -> None:
    """Do the job, and then deal with whatever sends it back after its last words."""
    job = Job(await Project.of(ctx), ctx)
    failure: CheckFailure | None = None
    faults: list[SchemaFault] = []
    while True:
        try:
            if failure:
                await steps.mend(Ran(failure.command, failure.output, failed=True), job)
            elif not faults:  # Otherwise the work is done, and only the answer is not.
                await steps.carry_out(job)
        except ProviderError:
            raise
        except LetscodeError as error:
            raise LetscodeError(f"The job is not done. {error}") from None
        news = await job.reply(await _last_words(job, [fault.fault for fault in faults]))
        failure = next(filter(None, map(CheckFailure.of, news)), None)
        faults += filter(None, map(SchemaFault.of, news))


async def _last_words(job: Job, faults: list[str]) -> str:
    """With `--schema` it is the model's JSON, and `faults` are those of the JSON given so far."""
    wanted = next((s for s in job.model.turn.request.sections if s.answer_schema is not None), None)
    done = [f"Changed {', '.join(job.changed)}."] if job.changed else []
    answer = ""
    if job.question_hints or wanted:
        step = Step("question", job.text, job.question_hints)
        ran = (prompts.output(r.command, r.output, job.room // 4) for r in job.ran[-3:])
        seen = [*(list(ran) or await excerpts(step, await files_for(step, job), job)), *done]
        if wanted:
            question = job.question(*seen, prompts.task(job.text, wanted.text), *faults[-1:])
            return await job.model.answer(question, wanted.answer_schema, len(faults))
        answer = await job.model.answer(job.question(*seen, prompts.QUESTION.format(job.text)))
    done += dict.fromkeys(job.checks)
    for last in job.ran[-1:]:
        is_quoted = last.output and (len(last.output) <= _QUOTED_CHARS or not answer)
        quoted = f":\n{code_block(last.output)}" if is_quoted else "."
        done.append(f"`{last.command}` {'failed' if last.failed else 'ran'}{quoted}")
    return "\n\n".join(filter(None, [answer, " ".join(done)]))
