"""`--schema FILE`: the final answer is JSON that is valid against that schema, or the run fails."""

from pathlib import Path
from typing import TYPE_CHECKING

from letscode import (
    CliRegistry,
    Context,
    CustomMessage,
    LLMMessage,
    RunResult,
    SchemaFault,
    Section,
    UsageError,
    hookimpl,
)

if TYPE_CHECKING:
    from letscode.builtin.answer_schema.schema import AnswerSchema

MAX_REPAIRS = 3


class _State:
    """The schema of this session.

    `unusable` says why the file could not be loaded. `repairs` counts within one run.
    """

    schema: "AnswerSchema | None" = None
    unusable = ""
    repairs = 0


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.flag("--schema", "Answer with JSON that is valid against this schema.", type=Path)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    if (file := ctx.settings.flags.get("schema")) is not None:
        from letscode.builtin.answer_schema.schema import AnswerSchema

        try:
            ctx.state(_State).schema = AnswerSchema(Path(file))
        except UsageError as error:
            ctx.state(_State).unusable = str(error)


@hookimpl
def letscode_prompt_sections(ctx: Context) -> list[Section] | None:
    schema = ctx.state(_State).schema
    return [schema.section] if schema else None


@hookimpl
def letscode_before_request(ctx: Context) -> None:
    if unusable := ctx.state(_State).unusable:
        ctx.agent.abort(unusable)


@hookimpl
def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    state = ctx.state(_State)
    if not state.schema or ctx.agent.follow_ups or state.repairs == MAX_REPAIRS:
        return
    try:
        state.schema.valid_json_in(run.text)
    except UsageError:
        return  # The fault is the schema's, so no other answer would help.
    except ValueError as fault:
        state.repairs += 1
        ctx.agent.follow_up(SchemaFault(str(fault)).entry())


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if (found := SchemaFault.of(message)) is None:
        return None
    return LLMMessage.user(
        f"That answer cannot be used: {found.fault}\nGive the JSON again, alone."
    )


@hookimpl
def letscode_run_end(run: RunResult, ctx: Context) -> None:
    state = ctx.state(_State)
    state.repairs = 0
    if state.unusable:
        run.fail(state.unusable, UsageError.exit_code)
    elif state.schema:
        try:
            run.answer = state.schema.valid_json_in(run.text)
        except UsageError as error:
            run.answer = ""
            run.fail(str(error), UsageError.exit_code)
        except ValueError as fault:
            run.answer = ""
            if not run.error:
                run.fail(f"The answer does not fit --schema: {fault}")
