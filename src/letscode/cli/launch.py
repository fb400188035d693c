"""From a command line to a running frontend or subcommand."""

import asyncio
import io
import itertools
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from letscode import __version__
from letscode.agent.agent import LocalAgent
from letscode.agent.discovery import from_object
from letscode.agent.setup import ABOUT_THE_SESSION, Setup
from letscode.agent.unattended import UnattendedUI
from letscode.cli.help import add_completion, print_help
from letscode.cli.parser import Line, early_flags, is_option, parse, with_flags_message
from letscode.cli.session_commands import add_session_commands
from letscode.cli.signals import supervised
from letscode.cli.stdin import piped_text
from letscode.cli.subcommands import Subcommand, find_subcommand, refuse_stray_print
from letscode.config.flags import check_values
from letscode.config.template import write_template
from letscode.core.commands import Flag
from letscode.core.context import Context, FrontendFactory
from letscode.core.errors import LetscodeError, UsageError, describe_error
from letscode.core.messages import Part, Text
from letscode.core.records import PermissionMode
from letscode.core.registry import CliRegistry, Registry
from letscode.core.schema import call_with
from letscode.util.text import one_line, well_formed

if TYPE_CHECKING:
    from letscode.cli.background.keeper import Keeper
    from letscode.cli.background.roster import Listing
    from letscode.cli.worktrees import Worktree


def launch(tokens: list[str], revived: "Listing | None" = None) -> int:
    """Run the command line `tokens`, and return the exit code. It may carry on a listed session."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    _set_up_logging("--debug" in tokens)
    early = early_flags(tokens)
    for folder in early.get("C", ()):
        try:
            os.chdir(os.path.expanduser(folder))
        except OSError as error:
            raise UsageError(f"-C needs a folder. {describe_error(error)}") from None
    files = (Path(os.path.expanduser(name)) for name in early.get("plugin", ()))
    plugins = [file.absolute() if file.exists() else file for file in files]
    with _discovered(plugins) as (setup, cli):
        return _dispatch(setup, cli, tokens, plugins, revived)


@contextmanager
def _discovered(plugins: list[Path]) -> Iterator[tuple[Setup, CliRegistry]]:
    """Load the settings and plugins of the working folder, with their flags and subcommands."""
    with _stdout_kept_clean():
        setup = Setup.discover(None, {}, plugins, installed=True)
        cli = setup.command_line()
    try:
        yield setup, cli
    finally:
        # If no frontend got far enough to show them.
        setup.warnings.release(lambda text: UnattendedUI().notify(text, "warning"))


@contextmanager
def _stdout_kept_clean() -> Iterator[None]:
    """Send what plugins and their programs print to stderr, as stdout may carry a protocol."""
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)


def _dispatch(
    setup: Setup,
    cli: CliRegistry,
    tokens: list[str],
    plugins: list[Path],
    revived: "Listing | None",
) -> int:
    """Do what the line asks for: print a page, run a subcommand, or hold a conversation."""
    add_completion(cli)
    to_attach: list[Listing] = []
    add_session_commands(cli, to_attach.append)
    known = [flag for flag in cli.values() if isinstance(flag, Flag)]
    line = parse(tokens, known)
    flags = line.flags
    check_values(flags, known)
    if "C" in flags and flags["C"] != early_flags(tokens).get("C"):  # Joined to a plugin's flag.
        raise UsageError("-C needs a folder. Give it as two words: -C FOLDER.")
    if flags.get("help"):
        print_help(cli, line.words)
        return 0
    if flags.get("version") or flags.get("init"):
        UnattendedUI().show(f"letscode {__version__}" if flags.get("version") else write_template())
        return 0
    setup.apply(flags)
    _set_up_logging(setup.settings.verbose)
    if flags.get("print") or flags.get("background"):
        refuse_stray_print(tokens, cli)
    elif not revived and (subcommand := find_subcommand(line, cli)):
        code = asyncio.run(supervised(LocalAgent(setup), subcommand.run))
        return _attach(setup, to_attach[0], tokens, line, known) if to_attach else code
    if any(map(is_option, line.words)):
        line = parse(tokens, known, strict=True)  # A prompt has no options of its own.
    line = with_flags_message(line, known)
    if flags.get("background"):
        from letscode.cli.background.start import check_start

        check_start(line)
    elif flags.get("print") or flags.get("mode", "chat") != "chat":
        return _work(setup, line, plugins, None)
    from letscode.cli.background.keeper import Keeper
    from letscode.cli.background.kept_flags import kept_flags

    keeper = Keeper(setup.settings.cwd, kept_flags(line, known), revived)
    return keeper.run(lambda: _work(setup, line, plugins, keeper))


def _attach(
    setup: Setup, listing: "Listing", tokens: list[str], line: Line, known: list[Flag]
) -> int:
    """Join a session that is running, or else open it again, with this line's flags added."""
    from letscode.cli.background.kept_flags import kept_flags, not_replaced
    from letscode.cli.background.subcommands import join, words_to_go_on

    setup.warnings.release(lambda _: None)  # They are about this folder, and not the session's.
    listing = join(listing, kept_flags(line, known))
    listing.flags = not_replaced(listing.flags, line, known)
    flags = list(itertools.takewhile(lambda token: token != "--", tokens))
    for word in line.words:
        flags.remove(word)
    return launch([*flags, *words_to_go_on(listing)], listing)


def _work(setup: Setup, line: Line, plugins: list[Path], keeper: "Keeper | None") -> int:
    """Hold the conversation where the flags ask for it."""
    worktree = line.flags.get("worktree")
    if keeper and line.flags.get("background") and not worktree:
        from letscode.cli.background.start import worktree_for

        worktree = worktree_for(line, setup.settings.project_root, keeper.listing.id)
    if worktree is None:
        return _converse(setup, line, plugins, keeper)
    # Dropped, because the worktree is set up afresh and shows the warnings that apply to it.
    setup.warnings.release(lambda _: None)
    return _in_worktree(setup, line, plugins, keeper, worktree)


def _in_worktree(
    outer: Setup, line: Line, plugins: list[Path], keeper: "Keeper | None", name: str
) -> int:
    """Hold the conversation in the worktree `name`, and then ask what becomes of that."""
    from letscode.cli.worktree_menu import keep, leave
    from letscode.cli.worktree_setup import WorktreeSetup
    from letscode.cli.worktrees import Worktree

    root, cwd = outer.settings.project_root, outer.settings.cwd
    worktree = Worktree(root, name)
    UnattendedUI().notify(worktree.enter())
    flags = {key: _absolute(value) for key, value in line.flags.items()}
    flags["worktree"] = worktree.name
    same_place = worktree.path / cwd.relative_to(root)
    os.chdir(same_place if same_place.is_dir() else worktree.path)
    code = 1
    try:
        with _discovered(plugins) as (setup, _):
            setup.apply(flags)
            setup.host.load([from_object(WorktreeSetup(worktree))])
            code = _converse(setup, line._replace(flags=flags), plugins, keeper)
    finally:
        if keeper and keeper.attended and code == 0:
            leave(worktree, lambda: _merge_message(worktree, keeper.listing, flags, plugins))
        else:
            keep(worktree)
    return code


def _merge_message(
    worktree: "Worktree", listing: "Listing", flags: dict[str, Any], plugins: list[Path]
) -> str:
    """Have the session's model draft a commit message. Without one, its task is the draft."""
    from letscode.builtin.commit.message import draft_message
    from letscode.workspace.files.credentials import withheld

    drafts = [one_line(listing.task, 72) or worktree.name]

    async def draft(ctx: Context) -> None:
        UnattendedUI().notify("Drafting a commit message.")
        diff = worktree.diff(without=await withheld(worktree.uncommitted(), ctx))
        drafts.append(await draft_message(diff, "", ctx))

    flags = {key: value for key, value in flags.items() if key not in ABOUT_THE_SESSION}
    try:
        with _discovered(plugins) as (setup, _):
            setup.warnings.release(lambda _: None)  # The conversation has shown them.
            setup.apply(flags | ({"session": listing.session} if listing.session else {}))
            asyncio.run(supervised(LocalAgent(setup), Subcommand(draft, "commit", [], {}).run))
    except LetscodeError as error:
        UnattendedUI().notify(f"No message was drafted: {describe_error(error)}", "warning")
    return drafts[-1]


def _absolute(value: object) -> object:
    """Make a flag's paths absolute, so that they keep their meaning in another folder."""
    if isinstance(value, list):
        return list(map(_absolute, value))
    return value.expanduser().absolute() if isinstance(value, Path) else value


def _converse(setup: Setup, line: Line, plugins: list[Path], keeper: "Keeper | None") -> int:
    """Run the chosen frontend with the line's message and any piped text."""
    words, literal, flags = line
    mode = flags.get("mode", "chat")
    chosen = setup.settings.frontend if keeper else "print"
    name = chosen if mode == "chat" else mode
    frontend = _frontend(setup, name)()
    message = well_formed(" ".join(words + literal)).strip() or None
    attachments: list[Part] = []
    # A conversation or a protocol reads standard input itself.
    if (name in ("print", "json") or (message and mode == "chat")) and (piped := piped_text()):
        # Apart from what was typed, so that it is never taken for a command or an @file.
        message, attachments = message or "", [Text(piped)]
    agent = LocalAgent(setup)
    agent.one_shot = message is not None
    if keeper and (flags.get("background") or name not in ("print", "json")):
        keeper.take_in(agent, message or "")
    worktree_names: list[str] = []  # `/worktree` puts one here, and then quits.
    if not agent.one_shot and mode == "chat" and "worktree" not in flags:
        _add_worktree_command(agent, worktree_names.append)
    code = asyncio.run(supervised(agent, lambda _: frontend.run(agent, message, attachments)))
    if not worktree_names:
        return code
    afresh = {key: value for key, value in flags.items() if key not in ABOUT_THE_SESSION}
    return _in_worktree(setup, line._replace(flags=afresh), plugins, keeper, worktree_names[0])


def _add_worktree_command(agent: LocalAgent, move_to: Callable[[str], None]) -> None:
    async def worktree(args: str, ctx: Context) -> None:
        """Start a new conversation in a git worktree of its own."""
        from letscode.cli.worktrees import Worktree

        if "quit" not in agent.commands:
            raise UsageError("This frontend cannot move. Start letscode with --worktree.")
        if ctx.env.jobs():
            raise UsageError(
                "Moving would end the jobs that are running here (/jobs). End them first, or run "
                "letscode --worktree in another terminal."
            )
        move_to(Worktree(agent.settings.project_root, args.strip()).name)
        await call_with(agent.commands["quit"].run, args="", ctx=ctx)

    agent.commands._view("", built_in=True).add("worktree", worktree, usage="[NAME]")


def _frontend(setup: Setup, name: str) -> FrontendFactory:
    frontends: Registry[FrontendFactory] = Registry()
    with _stdout_kept_clean():
        setup.host.all_sync("register_frontends", registry=frontends)
    if name not in frontends and name in get_args(PermissionMode):
        raise UsageError(f"{name!r} is a permission mode. Choose it with --permissions {name}.")
    if name not in frontends:
        raise UsageError(
            f"There is no frontend or mode {name!r}. Use one of {', '.join(frontends)}, "
            "or install the plugin that provides it."
        )
    return frontends[name]


def _set_up_logging(verbose: bool) -> None:
    if verbose:
        logging.basicConfig(format="%(relativeCreated)d ms %(name)s: %(message)s", force=True)
        logging.getLogger().setLevel(logging.INFO)
        logging.getLogger("letscode").setLevel(logging.DEBUG)
    else:
        # Without a handler, libraries' logged tracebacks would go to stderr.
        logging.getLogger().addHandler(logging.NullHandler())
