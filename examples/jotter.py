"""A small memory: what you jot down for a project is given to the model in every conversation.

    letscode --plugin jotter.py "/jot the staging database needs the VPN"
    letscode --plugin jotter.py /jots

It takes three hooks: commands keep the notes, a transform puts them in each request as an entry of
our own, and a renderer words that entry for the model. `letscode-memory` does the same, and also
chooses among thousands of notes.
"""

from pathlib import Path

from letscode import (
    CommandRegistry,
    Context,
    CustomMessage,
    FileLock,
    LetscodeError,
    Message,
    Record,
    Text,
    UsageError,
    UserMessage,
    folder_key,
    hookimpl,
    make_private_folder,
    read_document,
    user_folder,
    write_atomically,
)

MAX_CHARS = 8_000


class Jottings(Record):
    """Our entry. It is never saved in the session, so a deleted note leaves no copy there."""

    kind = "jottings"
    notes: list[str]


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    """Add the commands that keep the notes."""
    registry.add("jot", jot, usage="TEXT")
    registry.add("jots", jots)
    registry.add("unjot", unjot, usage="NUMBER")


@hookimpl
def letscode_transform_context(messages: list[Message], ctx: Context) -> list[Message] | None:
    """Put the notes first, where they leave the provider's cache intact until they change."""
    notes = read_notes(ctx)
    return [Jottings(notes).entry(), *messages] if notes else None


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> UserMessage | None:
    """Word our entry for the model. An entry that nobody renders is not sent."""
    if jottings := Jottings.of(message):
        text = "\n- ".join(["My notes on this project:", *jottings.notes])
        return UserMessage([Text(text)])
    return None


def jot(args: str, ctx: Context) -> str:
    """Save a note for this project"""
    if not (note := " ".join(args.split())):
        raise UsageError("Usage: /jot TEXT")
    with lock():
        notes = [*read_notes(ctx), note]
        if sum(map(len, notes)) > MAX_CHARS:
            raise LetscodeError(f"The notes may have {MAX_CHARS:,} characters in all. /unjot some.")
        write_notes(notes, ctx)
    return f"Saved in {notes_file(ctx)}"


def jots(ctx: Context) -> str:
    """List the notes"""
    lines = [f"{number}. {note}" for number, note in enumerate(read_notes(ctx), 1)]
    return "\n".join(lines) or "No notes yet. Save one with /jot TEXT."


def unjot(args: str, ctx: Context) -> str:
    """Delete a note"""
    with lock():
        numbered = {str(number): note for number, note in enumerate(read_notes(ctx), 1)}
        if (note := numbered.pop(args.strip(), None)) is None:
            raise UsageError("Usage: /unjot NUMBER, with a number that /jots shows.")
        write_notes(list(numbered.values()), ctx)
    return f"Deleted: {note}"


def notes_file(ctx: Context) -> Path:
    """Name this project's file, which has one note on each line."""
    return user_folder() / "jotter" / f"{folder_key(ctx.settings.project_root)}.txt"


def read_notes(ctx: Context) -> list[str]:
    try:
        return [line for line in read_document(notes_file(ctx)).splitlines() if line.strip()]
    except FileNotFoundError:
        return []


def write_notes(notes: list[str], ctx: Context) -> None:
    write_atomically(notes_file(ctx), "".join(f"{note}\n" for note in notes))


def lock() -> FileLock:
    """Keep other letscode processes out during a change, so that none loses another's note."""
    make_private_folder(user_folder() / "jotter")
    return FileLock(user_folder() / "jotter")
