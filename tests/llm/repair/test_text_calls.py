import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode.core.events import Stop, TextDelta, ThinkingDelta
from letscode.core.messages import AssistantMessage, Text, ToolCall
from letscode.core.model import Model, Request, ToolSpec
from letscode.llm.client import send
from letscode.llm.repair.call_openers import OPENERS
from letscode.llm.repair.unrun_calls import ends_in_call

TYPES = {"path": {"type": "string"}, "limit": {"type": "integer"}}
READ = ToolSpec("read", "", {"type": "object", "properties": TYPES})
ARGUMENTS = '{"path": "7", "limit": 5}'
CALL = f'{{"name": "read", "arguments": {ARGUMENTS}}}'
TAGGED = f"<tool_call>\n{CALL}\n</tool_call>"
XML = "<function=read>\n<parameter=path>\n7\n</parameter>\n<parameter=limit>\n5\n</parameter>\n"
FORMS = [
    TAGGED,
    f"<tool_call>{CALL}",
    f"<tool_call>\n{XML}</function>\n</tool_call>",
    f"{XML}</function>\n</tool_call>",
    f"[TOOL_CALLS]read[ARGS]{ARGUMENTS}",
    f"[TOOL_CALLS][{CALL}]",
    f"<tools>{CALL}</tools>",
    f"<function=read>{ARGUMENTS}</function>",
    f"<function=read{ARGUMENTS}></function>",
    f"<function=read({ARGUMENTS})</function>",
    f"<tool_call>{CALL}}}</tool_call>",
    "<tool_call>read<arg_key>path</arg_key><arg_value>7</arg_value>"
    "<arg_key>limit</arg_key><arg_value>5</arg_value></tool_call>",
    f"[TOOL_REQUEST]{CALL}[END_TOOL_REQUEST]",
    f"<tool_call>\n```json\n{CALL}\n```\n</tool_call><|im_end|>",
    '<minimax:tool_call>\n<invoke name="read">\n<parameter name="path">7</parameter>\n'
    '<parameter name="limit">5</parameter>\n</invoke>\n</minimax:tool_call>',
    '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="read">\n'
    '<｜DSML｜parameter name="path" string="true">7</｜DSML｜parameter>\n'
    '<｜DSML｜parameter name="limit" string="false">5</｜DSML｜parameter>\n'
    "</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{ARGUMENTS}"
    "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n"
    f"```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>"
    f"{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    '<|tool_call>call:read{path:<|"|>7<|"|>,limit:5}<tool_call|>',
    "<start_function_call>call:read{path:<escape>7<escape>,limit:5}<end_function_call>",
]


class Says:
    def __init__(self, text, size, fields):
        self.text, self.size, self.fields = text, size, fields

    async def stream(self, request, emit):
        for start in range(0, len(self.text), self.size):
            await emit(TextDelta(self.text[start : start + self.size]))
        await emit(Stop("end_turn"))
        return AssistantMessage([Text(self.text)], **self.fields)


async def hear(text, size=3, tool_choice="auto", **fields):
    """The message, the text that was shown, and the thinking that was shown."""
    events = []

    async def emit(event):
        events.append(event)

    request = Request(model=Model(id="m"), tools=[READ], tool_choice=tool_choice)
    message = await send(Says(text, size, fields), request, emit)
    assert isinstance(events[-1], Stop)
    kinds = (TextDelta, ThinkingDelta)
    return message, *("".join(e.delta for e in events if isinstance(e, k)) for k in kinds)


def made(message):
    return [(call.name, call.arguments) for call in message.tool_calls]


@pytest.mark.parametrize("form", FORMS)
async def test_each_form_is_recovered_and_never_shown(form):
    for prose in (
        "",
        "I will read example.py first.\n",
        "It could be there. Let me look.",
        "I could not find it, so I would like to read the sample file:\n",
        "Let me fix the syntax error as follows:\n",
        "Sure, reading it:\n",
        "I'll run git show.\n",
        "I'll run git show\n",
    ):
        message, shown, _ = await hear(f"{prose}{form}\n{form}\n")
        assert made(message) == [("read", {"path": "7", "limit": 5})] * 2
        assert message.text == shown.strip() == prose.strip()
        assert message.stop_reason == "tool_calls"


@pytest.mark.parametrize(
    "text", [CALL, f"```json\n{CALL}\n```", f"[{CALL}]", CALL.replace("arguments", "parameters")]
)
async def test_bare_json_as_the_whole_reply(text):
    message, shown, _ = await hear(f"<think>hm</think>\n{text}")
    assert made(message) == [("read", {"path": "7", "limit": 5})] and not shown


@pytest.mark.parametrize(
    "text",
    [
        f"Here:\n```\n{TAGGED}\n```",
        f"Here:\n- ```\n  {TAGGED}",
        f"Here:\n```\n> ```\n{TAGGED}",
        f"Here:\n~~~xml\n```\n{TAGGED}",
        f"Write `{TAGGED}`",
        f"A call looks like this:\n{TAGGED}",
        f"For example:\n\n{TAGGED}",
        f"For example, take a read. It has a path:\n{TAGGED}",
        f"I'll show you the format:\n{TAGGED}",
        f"To call a tool, use:\n{TAGGED}",
        f"The log shows:\n{TAGGED}",
        f"You’d write:\n{TAGGED}",
        f"Shall I run this?\n{TAGGED}",
        f"The tag is <tool_call>{CALL}</tool_call>",
        f"{TAGGED}\nThat is how it is done.",
        f"Here:\n\n    <tool_call>{CALL}</tool_call>",
        f"> <tool_call>{CALL}</tool_call>",
        f"I will send this.\n{CALL}",
        f"Here:\n```json\n{CALL}\n```",
        TAGGED.replace("read", "launch"),
        '{"name": "read", "description": "Read a file.", "parameters": {}}',
        '{"name": "read"}',
        "<tools>read</tools>",
        "Reasoning ends at `</think>` or <think>…</think>.\n\nSo a < b[",
    ],
)
async def test_examples_stay_text(text):
    message, shown, _ = await hear(text)
    assert not message.tool_calls and message.text == shown == text


@pytest.mark.parametrize(
    "text",
    [
        TAGGED.replace("read", "launch"),
        CALL.replace("read", "launch"),
        f"Shall I run this?\n{TAGGED}",
        f"I will send this.\n{CALL}",
        f"Let me look:\n```json\n{CALL}\n```",
        f"<seed:tool_call>{CALL}</seed:tool_call>",
        f"<|channel|>commentary to=functions.read <|message|>{ARGUMENTS}",
        '<|tool_call_start|>[read(path="7")]<|tool_call_end|>',
        'On it.\n```tool_code\nread(path="7")\n```',
        'On it.\nread(path="7")',
        "<read>\n<path>7</path>\n</read>",
        '[TOOL_CALL]{tool => "read"}[/TOOL_CALL]',
        f"Let me look.\n```xml\n{TAGGED}\n```",
        f"Ok.\r\n```json\r\n{CALL}\r\n```",
        "Looking.\n<read_file>\n<path>7</path>\n</read_file>",
        "Action: read\nAction Input: 7",
        f"functions.read({ARGUMENTS})",
        'Looking.\n<tool_call>\n{"name": "read", "arguments": {"path": "7',
        "Looking.\n<tool_call>",
        '{"tool": "read", "path": "7"}',
        'Let me look.\n{"action": "read", "path": "7"}',
        '```json\n{"read": {"path": "7"}}\n```',
        '{"thought": "Look first.", "tool_name": "read", "tool_input": {"path": "7"}}',
        '{"tool": "read_file", "args": {"file": "7"}}',
        '{"arguments": {"path": "7"}, "name": "launch"}',
        f'{{"role": "assistant", "tool_calls": [{{"function": {CALL}}}]}}',
        CALL.replace('"', "'"),
    ],
)
async def test_a_call_that_is_not_run_is_no_answer(text):
    message, shown, _ = await hear(text)
    assert message.meta["unrun_call"] and not message.tool_calls and shown == text


@pytest.mark.parametrize(
    "text",
    [
        f"Here:\n```\n{TAGGED}\n```",
        f"For example:\n```json\n{CALL}\n```",
        f"{TAGGED}\nThat is how it is done.",
        "Qwen writes `<tool_call>` (and so does Hermes)",
        '{"name": "build", "parameters": {"debug": true}}',
        "<html><body>Hello</body></html>",
        '{"name": "deploy", "arguments": ["--prod"]}',
        '{"tool": "read", "path": "7", "uses": 12}',
        '{"read": {"owner": true}}',
        '[{"name": "read", "description": "Reads a file."}]',
        '{"findings": ["It drops <tool_call>{} and returns list[ToolCall]"]}',
        "It returns list[ToolCall], and the default is {}",
        'The step is now:\n```json\n{"name": "lint", "arguments": {"fix": true}}\n```',
        f'It sent:\n```json\n{{"method": "tools/call", "params": {CALL}}}\n```',
        'Done:\n```json\n{"name": "read", "parameters": {"type": "object"}}\n```',
        '```xml\n<action name="save"/>\n```',
        'Use this:\n```python\nread(path="7")\n```',
    ],
)
async def test_an_answer_may_end_in_code(text):
    assert "unrun_call" not in (await hear(text))[0].meta


async def test_reasoning_may_come_in_several_blocks():
    message, shown, _ = await hear("<think></think>\n<thought>One.</thought>[THINK]Two.[/THINK]Hi")
    assert (message.meta["reasoning"], message.text, shown) == ("One.\n\nTwo.", "Hi", "Hi")


async def test_gemma_strings_may_hold_anything():
    inner = 'a {b: "c"},\n<d>\\'
    message, _, _ = await hear(f'<|tool_call>call:read{{path:<|"|>{inner}<|"|>}}<tool_call|>')
    assert made(message) == [("read", {"path": inner})]


async def test_nothing_is_recovered_beside_a_real_call_or_in_a_side_request():
    message, shown, _ = await hear(TAGGED, tool_calls=[ToolCall("x", "read")])
    assert made(message) == [("read", {})] and shown == TAGGED
    assert not (await hear(TAGGED, tool_choice="none"))[0].tool_calls
    assert not (await hear(f"<think>\n{TAGGED}\n</think>No need."))[0].tool_calls


async def test_tags_inside_arguments_are_content():
    inner = f"a\n{XML}</function>\n</think>\n\nb"
    message, _, _ = await hear(f'<tool_call>{{"name": "read", "arguments": {{"path": "{inner}"}}}}')
    assert made(message) == [("read", {"path": inner})]


@pytest.mark.parametrize(
    ("text", "stop"),
    [
        (TAGGED.replace("5}", "5"), "end_turn"),
        (TAGGED.replace('"', "'"), "end_turn"),
        (XML, "max_tokens"),
    ],
)
async def test_a_mangled_or_cut_off_call_is_reported_not_run(text, stop):
    message, _, _ = await hear(text, stop_reason=stop)
    assert made(message) == [("read", {})]
    assert "not run" in message.meta["invalid_calls"][message.tool_calls[0].id]


@pytest.mark.parametrize(
    "form",
    [
        "<think>%s</think>",
        "<thinking>%s</thinking>",
        "<thought>%s</thought>",
        "[THINK]%s[/THINK]",
        "<|channel>thought%s<channel|>",
    ],
)
async def test_thinking_is_set_apart(form):
    message, shown, thought = await hear(f"\n{form % 'a < b'}\n\nYes.")
    assert (message.text, message.meta["reasoning"]) == (shown, thought) == ("Yes.", "a < b")
    message, _, _ = await hear(f"No opener.\n{form.partition('%s')[2]}\n\nYes.")
    assert (message.text, message.meta["reasoning"]) == ("Yes.", "No opener.")


fragments = [*OPENERS, *FORMS, CALL, "</tool_call>", "```", "\n", "a.", "{", "[", "<", '"']


@settings(max_examples=150)
@given(st.lists(st.sampled_from(fragments), max_size=6), st.integers(1, 20))
def test_text_that_is_no_call_is_never_lost(parts, size):
    message, shown, _ = asyncio.run(hear(text := "".join(parts), size))
    assert all(call.name == "read" for call in message.tool_calls)
    assert text.startswith(shown) if message.tool_calls else message.text == shown == text


PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x = 1\n+x = 2\n*** End Patch"


@pytest.mark.parametrize(
    ("text", "unrun"),
    [
        (PATCH, True),
        (f"I'll fix the constant.\n\n{PATCH}\n", True),
        (f"Here is the fix:\n```diff\n{PATCH}\n```", True),
        (f"```bash\napply_patch <<'EOF'\n{PATCH}\nEOF\n```", True),
        (f"For example:\n```\n{PATCH}\n```", False),
        (f"{PATCH}\n\nThat is what I applied.", False),
    ],
)
def test_a_patch_printed_as_the_answer_is_an_unrun_call(text, unrun):
    assert ends_in_call(text, {"apply_patch": ToolSpec("apply_patch", "", {})}) == unrun
    assert not ends_in_call(text, {"read": ToolSpec("read", "", {})})
