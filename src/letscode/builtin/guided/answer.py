"""The last message of a job: the model's answer to any question, and a list of what was done."""

from letscode import code_block, cut_middle
from letscode.builtin.guided import prompts
from letscode.builtin.guided.job import Job
from letscode.builtin.guided.location import files_for, matches_for
from letscode.builtin.guided.plan import Step

_QUOTED_CHARS = 400
_PLACE_CHARS = 700
_PLACES = 4


async def excerpts(step: Step, texts: dict[str, str], job: Job) -> list[str]:
    """Show the files that match best: whole if they are short, and otherwise in part."""
    matches = await matches_for(step, texts, job)
    close = [match for match in matches if match.score * 2 >= matches[0].score]
    shown: list[str] = []
    for place in await job.may_show(close[:_PLACES]):
        source = place.source
        text = source.text if len(source.text) <= _PLACE_CHARS else place.within(_PLACE_CHARS).text
        shown.append(prompts.file(source.name, cut_middle(text, job.room // _PLACES)))
    return list(dict.fromkeys(shown))


async def last_words(job: Job, faults: list[str]) -> str:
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
        question = f"Question: {job.text}\nAnswer briefly, from the text above."
        answer = await job.model.answer(job.question(*seen, question))
    done += dict.fromkeys(job.checks)
    for last in job.ran[-1:]:
        is_quoted = last.output and (len(last.output) <= _QUOTED_CHARS or not answer)
        quoted = f":\n{code_block(last.output)}" if is_quoted else "."
        done.append(f"`{last.command}` {'failed' if last.failed else 'ran'}{quoted}")
    return "\n\n".join(filter(None, [answer, " ".join(done)]))
