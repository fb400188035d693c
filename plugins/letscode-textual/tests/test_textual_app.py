import asyncio
import contextlib
import contextvars
import re
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies
from textual.events import Key, Paste
from textual.selection import SELECT_ALL

import letscode
import letscode_textual
from letscode import ProviderError, TextDelta, hookimpl
from letscode.testing import ScriptedModel, call
from letscode_textual.app import LetscodeApp
from letscode_textual.dialog import Question
from letscode_textual.prose import Prose

HOSTILE = "list[int] [/usr/lib] [b on]x[/] \x1b]0;title\x07\x1b[31mred"
AS_TEXT = "list[int] [/usr/lib] [b on]x[/] red"
SPELLED_OUT = r"list[int] [/usr/lib] [b on]x[/] \x1b]0;title\x07\x1b[31mred"


class Person:
    def __init__(self, app, pilot):
        self.app, self.agent, self.pilot, self.press = app, app.agent, pilot, pilot.press

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        for _ in range(1000):
            if condition():
                return
            await asyncio.sleep(0.02)
        pytest.fail(f"Gave up waiting. The screen:\n{self.screen}")

    async def sees(self, text):
        await self.until(lambda: text in self.screen)

    async def idle(self):
        await self.until(lambda: self.app.conversation.activity is None)

    async def enter(self, line):
        self.app.draft.set(line)
        await self.press("enter")


@pytest.fixture
def sit(letscode_home, letscode_project):
    @contextlib.asynccontextmanager
    async def sit(model, *plugins, size=(100, 40), **flags):
        plugins = [model, letscode_textual, *plugins]
        agent = letscode.create_agent(plugins=plugins, installed=False, **flags)
        app = LetscodeApp(agent)
        try:
            async with app.run_test(size=size) as pilot:
                try:
                    yield Person(app, pilot)
                finally:
                    await app.abandon()
        finally:
            await agent.close()

    return sit


def held(gate, answer="released"):
    async def reply(request):
        await gate.wait()
        return answer

    return reply


async def test_a_reply_appears_while_it_streams_and_escape_keeps_it(sit):
    class Halting:
        async def stream(self, request, emit):
            await emit(TextDelta("The **first** half"))
            await asyncio.Event().wait()

        async def aclose(self):
            pass

        @hookimpl
        def letscode_register_providers(self, registry):
            registry.add("halting", lambda model: self)

        @hookimpl
        def letscode_resolve_model(self):
            return letscode.Model(id="m", api="halting")

    async with sit(Halting()) as me:
        await me.press("h", "i", "enter")
        await me.sees("The first half")
        assert me.agent.busy
        await me.press("escape")
        await me.sees("Stopped.")
        assert [m.text for m in me.agent.session.messages] == ["hi", "The **first** half"]


async def test_steering_queues_and_plain_text_redirects(sit):
    gate = asyncio.Event()
    model = ScriptedModel(held(gate), "steered", held(asyncio.Event()), "redirected")
    async with sit(model) as me:
        await me.enter("start")
        await me.until(lambda: model.requests)
        await me.enter("/steer use tabs")
        await me.sees("1 queued")
        gate.set()
        await me.sees("steered")
        assert "use tabs" in model.sent()
        await me.idle()
        await me.enter("again")
        await me.until(lambda: len(model.requests) == 3)
        await me.enter("no, this instead")
        await me.sees("redirected")


@pytest.mark.parametrize(("keys", "written"), [(["y"], True), (["enter", "escape"], False)])
async def test_an_approval_shows_the_diff_and_enter_alone_approves_nothing(sit, keys, written):
    model = ScriptedModel(call("write", path="a.txt", content="[/b] new\n"), "over")
    async with sit(model, permissions="ask", size=(120, 30)) as me:
        await me.enter("go")
        await me.sees("Esc cancels")
        await me.until(lambda: "+[/b] new" in me.screen and "○ write a.txt" in me.screen)
        await me.press(*keys)
        await me.sees("over")
        assert Path("a.txt").exists() == written
        await me.until(lambda: me.screen.count("+[/b] new") == 2 * written)


@pytest.mark.parametrize("words", ["stop", "please wait", "okay"])
async def test_words_typed_into_an_approval_approve_nothing(sit, words):
    model = ScriptedModel(call("write", path="a.txt", content="x"), "over")
    async with sit(model, permissions="ask") as me:
        await me.enter("go")
        await me.sees("Esc cancels")
        for key in [Key(letter, letter) for letter in words]:
            me.app.post_message(key)
        await asyncio.sleep(0.6)
        assert isinstance(me.app.screen, Question)
        await me.press("escape")
        await me.sees("over")
        assert not Path("a.txt").exists()


async def test_a_question_waits_for_typing_and_goes_with_its_run(sit, clock):
    gate = asyncio.Event()
    model = ScriptedModel(held(gate, call("write", path="a.txt", content="x")))
    async with sit(model, permissions="ask") as me:
        await me.enter("go")
        me.app.draft.typed_at = clock() + 60
        gate.set()
        await me.sees("write a.txt")
        await me.press("y")
        clock.skip(61)
        await me.sees("Esc cancels")
        await me.press("ctrl+c")
        await me.sees("Stopped.")
        assert not isinstance(me.app.screen, Question)
        assert me.app.draft.text == "y"
        assert not Path("a.txt").exists()


@pytest.mark.parametrize(("keys", "exit_code"), [(["ctrl+q"], 0), (["ctrl+c", "ctrl+c"], 130)])
async def test_leaving_during_a_question(sit, keys, exit_code):
    async with sit(ScriptedModel(call("write", path="a", content="x")), permissions="ask") as me:
        await me.enter("go")
        await me.sees("Esc cancels")
        for key in keys:
            me.app.post_message(Key(key, None))
        await me.until(lambda: me.app.return_code is not None)
        assert me.app.exit_code() == exit_code
    assert not Path("a").exists()


async def test_outside_text_is_never_markup(sit):
    Path("f.txt").write_text(HOSTILE)
    table = "| a |\n|---|\n| [/usr/lib] Vec<T> |"
    model = ScriptedModel(call("bash", command="cat f.txt"), f"{HOSTILE}\n\n{table}")
    async with sit(model, permissions="yolo", size=(180, 50)) as me:
        await me.enter(HOSTILE)
        await me.sees("[/usr/lib] Vec<T>")
        await me.idle()
        me.agent.labels["x"] = HOSTILE
        me.agent.ui.notify(HOSTILE)
        for format in ("text", "markdown", "diff"):
            me.agent.ui.show(HOSTILE, format)
        # Prompt, output, reply, label, notice, text, Markdown, and two rows of the tree.
        await me.until(lambda: me.screen.count(AS_TEXT) == 9)
        await me.until(lambda: me.screen.count(SPELLED_OUT) == 2)  # The diff, and its panel.
        asked = me.agent.ui.select(HOSTILE, {"key": HOSTILE}, detail=HOSTILE)
        me.app.conversation.aside(asked)
        await me.until(lambda: all(f"\n│ {m}{SPELLED_OUT}" in me.screen for m in ("", "? ")))
        assert f"\n│ {AS_TEXT}" in me.screen
        assert "\x1b" not in me.screen


async def test_long_detail_scrolls_and_leaves_the_answers_in_view(sit):
    async with sit(ScriptedModel(), size=(60, 16)) as me:
        await me.idle()
        detail = "\n".join(f"line {n}." for n in range(50))
        me.app.conversation.aside(me.agent.ui.confirm("Sure?", detail=detail))
        await me.sees("41 more below")
        for _ in range(3):  # Faster than frames are drawn.
            me.app.post_message(Key("pagedown", None))
        await me.sees("20 more below")
        await me.press("end")
        await me.sees("41 more above")
        assert "line 49." in me.screen and "Sure?" in me.screen
        await me.press("escape")
        me.app.conversation.aside(me.agent.ui.ask(detail))
        await me.until(lambda: "more below" in me.screen and "Enter answers" in me.screen)


async def test_a_command_that_starts_a_run_is_echoed_once(sit):
    async with sit(ScriptedModel("Which one?", "over")) as me:
        await me.enter("/plan the move")
        await me.sees("Which one?")
        await me.idle()
        await me.enter("the second")
        await me.sees("over")
        assert me.screen.count("the move") == me.screen.count("the second") == 1


async def test_questions_at_the_start_and_at_the_end(sit):
    answers = []

    class Curious:
        @hookimpl
        async def letscode_session_start(self, ctx):
            answers.append(await ctx.ui.select("Which?", {"one": "apple", "two": "pear"}))
            answers.append(await ctx.ui.ask("Key?", secret=True))

        @hookimpl
        async def letscode_session_end(self, reason, ctx):
            answers.append((reason, await ctx.ui.confirm("Remember?")))

    async with sit(ScriptedModel(), Curious()) as me:
        await me.sees("Which?")
        for key, character in (("e", "e"), ("a", "a"), ("enter", "\r")):  # All in one burst.
            me.app.post_message(Key(key, character))
        await me.sees("Key?")
        await me.press("z", "q")
        assert "zq" not in me.screen
        await me.press("enter")
        await me.idle()
        await me.press("ctrl+d")
        await me.sees("Remember?")
        await me.press("y")
        await me.until(lambda: len(answers) == 3)
    assert answers == ["two", "zq", ("quit", True)]


async def test_the_tree_shows_branches_and_moves_between_them(sit):
    async with sit(ScriptedModel("first", "second", "other"), size=(120, 30)) as me:
        for line, answer in (("one", "2 first"), ("two", "4 second"), ("/tree 2", "●")):
            await me.enter(line)
            await me.sees(answer)
            await me.idle()
        await me.enter("three")
        await me.sees("● 6    other")
        assert "3 ├─ › two" in me.screen
        await me.press("f6", "up", "up", "enter")
        await me.sees("● 4 │  second")
        await me.until(lambda: me.screen.count("other") == 1)
        await me.press("ctrl+t")
        await me.until(lambda: "● 4" not in me.screen)


async def test_a_continued_session_is_shown_and_verbose_unfolds_it(sit):
    Path("f.txt").write_text("the content")
    async with sit(ScriptedModel(call("read", path="f.txt"), "seen")) as me:
        await me.enter("look")
        await me.sees("seen")
    async with sit(ScriptedModel(), continue_session=True) as me:
        await me.sees("✓ read f.txt")
        await me.until(lambda: "the content" not in me.screen)
        await me.enter("/verbose")
        await me.sees("the content")
        await me.idle()
        await me.press("up", "up")
        assert me.app.draft.text == "look"


async def test_commands_complete_run_and_fail_in_view(sit):
    model = ScriptedModel("Try:\n```py\nx = 1\n```", ProviderError("no [b]luck"))
    async with sit(model) as me:
        await me.idle()
        await me.press("shift+tab")
        await me.until(lambda: me.agent.labels["permissions"] != "auto")
        await me.sees(f" · {me.agent.labels['permissions']} · ")
        await me.enter("code please")
        await me.sees("x = 1")
        await me.idle()
        await me.press("/", "c", "o", "p", "tab", "tab")
        assert me.app.draft.text == "/copy code"
        await me.press("enter")
        await me.until(lambda: me.app.clipboard == "x = 1")
        await me.enter("/footer off")
        await me.until(lambda: me.agent.model.id not in me.screen)
        for line, shown in (("/hlep", "Did you mean /help?"), ("more", "no [b]luck")):
            await me.idle()
            await me.enter(line)
            await me.sees(shown)


async def test_paths_complete_without_what_git_ignores(sit):
    for name, text in {".gitignore": "built*", "built.o": "", "my build.py": ""}.items():
        Path(name).write_text(text)
    async with sit(ScriptedModel()) as me:
        me.app.draft.set("see\n@buil")
        await me.sees("my build.py")
        assert "built.o" not in me.screen
        await me.press("tab", "x")
        assert me.app.draft.text == 'see\n@"my build.py" x'


async def test_a_plugin_keeps_a_command_that_the_frontend_also_has(sit):
    class Copier:
        @hookimpl
        def letscode_register_commands(self, registry):
            registry.add("copy", lambda: "the plugin's own")

    async with sit(ScriptedModel(), Copier()) as me:
        await me.enter("/copy")
        await me.sees("the plugin's own")


async def test_the_editor_fills_the_draft_and_its_failure_loses_nothing(sit, monkeypatch):
    async with sit(ScriptedModel()) as me:
        monkeypatch.setenv("VISUAL", "echo ' and more' >>")
        await me.enter("/edit some")
        await me.until(lambda: me.app.draft.text == "some and more")
        monkeypatch.setenv("VISUAL", "false")
        await me.press("ctrl+g")
        await me.sees("ended with status 1")
        assert me.app.draft.text == "some and more"
        monkeypatch.setenv("VISUAL", "echo ' at once' >>")
        for key, character in (("s", "s"), ("ctrl+g", "\x07")):
            me.app.post_message(Key(key, character))
        await me.until(lambda: me.app.draft.text == "some and mores at once")


async def test_streamed_markdown_ends_as_it_would_look_whole_and_can_be_copied(sit):
    text = (
        "Title\n=====\n\n1. one\n\n2. two &amp; [link](http://example.com)\n\n---\n\n"
        "| a | b |\n|---|---|\n| 1 | 2 |\n\n> quote\u2028more\n\n```py\nif x:\n\n    y()\n```\nend"
    )
    async with sit(ScriptedModel(), size=(60, 70)) as me:
        await me.idle()
        streamed, whole = Prose(), Prose(text)
        for block in (streamed, whole):
            me.app.transcript.add(block, "reply")
        await me.sees("y()")
        for length in range(len(text) + 1):
            streamed.set(text[:length])
            streamed.get_content_height(None, None, whole.size.width)
        assert streamed.get_selection(SELECT_ALL) == whole.get_selection(SELECT_ALL)
        await me.until(lambda: me.screen.count("link (http://example.com)") == 2)
        await me.pilot.pause()  # The rows above are still settling.
        await me.pilot.mouse_down(whole, (0, whole.size.height - 5))
        await me.pilot.hover(whole, (20, whole.size.height - 3))
        await me.pilot.mouse_up(whole, (20, whole.size.height - 3))
        await me.press("ctrl+c")
        await me.until(lambda: me.app.clipboard)
        assert me.app.clipboard == "if x:\n\n    y()"


async def test_any_markdown_is_drawn_the_same_in_pieces_as_whole(sit):
    pieces = [
        "\n",
        "\n\n",
        "- ",
        "1. ",
        "1",
        "> ",
        "```",
        "    ",
        "# ",
        "---",
        "|a|",
        "|-|",
        "[/b]",
        "x",
    ]

    @settings(max_examples=40)
    @given(strategies.lists(strategies.sampled_from(pieces), max_size=25))
    def check(deltas):
        streamed, whole = Prose(), Prose("".join(deltas))
        for delta in deltas:
            streamed.text += delta
            streamed.get_content_height(None, None, 30)
        whole.get_content_height(None, None, 30)
        assert streamed.get_selection(SELECT_ALL) == whole.get_selection(SELECT_ALL)

    async with sit(ScriptedModel()):
        check()


async def test_pinned_lines_an_offered_draft_whole_emoji_and_a_search_without_a_match(sit):
    async with sit(ScriptedModel()) as me:
        await me.idle()
        letscode.pin_lines(me.agent.ui, "plan", ["[x] read", "[ ] mend"])
        await me.sees("[ ] mend")
        assert letscode.offer_draft(me.agent.ui, "flag 🇩🇪")
        await me.press("backspace")
        assert me.app.draft.text == "flag "
        me.app.draft.typed_at = 0
        asked = me.app.conversation.aside(
            me.agent.ui.select("Which?", {"one": "apple", "2": "fig"})
        )
        await me.sees("apple")
        await me.press("z", "enter")
        assert "apple" in me.screen and not asked.done()
        await me.press("down", "enter")
        assert await asked == "one"


async def test_a_huge_paste_is_a_marker_and_is_sent_whole(sit):
    log = "a line of the log\n" * 5_000
    async with sit(model := ScriptedModel()) as me:
        me.app.post_message(Paste(log))
        await me.sees("90,000 characters]")
        await me.press("?", "enter")
        await me.until(lambda: model.requests)
        assert f"{log}?" in model.sent()


async def test_a_sentence_typed_at_an_approval_goes_to_the_model(sit):
    model = ScriptedModel(call("write", path="a.txt", content="x"), "over")
    async with sit(model, permissions="ask") as me:
        await me.enter("go")
        await me.sees("Esc cancels")
        await me.press("down")  # which selects "Yes, once"
        for key in [Key(letter, letter) for letter in "use "]:
            me.app.post_message(key)
        me.app.post_message(Paste("b.txt"))
        await me.sees("› use b.txt")
        await me.press("enter")
        await me.sees("over")
        assert "use b.txt" in model.sent() and not Path("a.txt").exists()


@pytest.mark.parametrize(("keys", "told"), [(["n", "o"], "no"), (["2"], "Later"), ([], "Now")])
async def test_a_question_of_the_model_takes_a_choice_or_any_words(sit, keys, told):
    model = ScriptedModel(call("ask", question="When?", choices=["Now", "Later"]), "over")
    async with sit(model, context_window=64_000) as me:
        await me.enter("go")
        await me.sees("[2] Later")
        await me.press(*keys, "enter")
        await me.sees("over")
        assert model.result() == f"The user answered: {told}"


async def test_a_question_may_come_from_another_thread_as_the_sandboxs_do(sit):
    async with sit(ScriptedModel()) as me:
        await me.idle()
        contextvars.Context().run(me.agent.ui.show, "**Look**", "markdown")
        await me.sees("Look")
        asked = asyncio.create_task(me.agent.ui.confirm("Connect?"), context=contextvars.Context())
        await me.sees("Connect?")
        await me.press("y")
        assert await asked


async def test_what_scrolled_away_is_not_laid_out_until_it_is_scrolled_to(sit):
    async with sit(ScriptedModel(), size=(60, 16)) as me:
        await me.idle()
        transcript = me.app.transcript
        for batch in range(8):
            for n in range(10):
                transcript.note(f"note {batch}{n}.")
            await me.sees(f"note {batch}9.")
        assert len(transcript.displayed_children) < 40
        seen = set()
        while "note 00." not in me.screen:
            seen |= set(re.findall(r"note \d+", me.screen))
            top = transcript.scroll_y
            await me.press("pageup")
            await me.until(lambda top=top: transcript.scroll_y < top)
            await me.pilot.pause()
        assert len(seen | set(re.findall(r"note \d+", me.screen))) == 80


async def test_reasoning_is_folded_and_a_reply_that_was_discarded_leaves_the_screen(sit):
    def thought(text, reasoning):
        return letscode.AssistantMessage([letscode.Text(text)], meta={"reasoning": reasoning})

    async with sit(ScriptedModel(thought("The answer.", "Weighing it."))) as person:
        await person.idle()
        for event in (letscode.ThinkingDelta("Astray."), TextDelta("Half a repl")):
            person.app.transcript.show(letscode.MessageUpdate(event))
        await person.sees("Half a repl")
        person.app.transcript.show(letscode.Retry(2, 6, 0, "The connection broke"))
        await person.enter("hello")
        await person.sees("The answer.")
        await person.sees("Thinking: Weighing it.")
        assert "Astray" not in person.screen and "Half a repl" not in person.screen
