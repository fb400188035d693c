"""The exception tree. Every message names the cause and, where there is one, the remedy."""

import os

from letscode.core.messages import Usage


class LetscodeError(Exception):
    """A failure whose message is fit to show to the user, without a traceback."""

    exit_code = 1


class UsageError(LetscodeError):
    """The command line or the settings ask for something impossible."""

    exit_code = 2


class ToolError(LetscodeError):
    """A tool could not do its job; the model reads the message.

    `advice` follows the message and tells the model what to do. It stays off the screen.
    """

    def __init__(self, message: object = "", *, advice: str = "") -> None:
        gap = " " if advice and not advice[0].isspace() else ""
        super().__init__(f"{message}{gap}{advice}")
        self.advice = advice


def advice_in(error: BaseException | None) -> list[str]:
    """List the advice of an error, and of those that it restates."""
    if not isinstance(error, ToolError):
        return []
    return [*filter(None, [error.advice]), *advice_in(error.__context__)]


class ProviderError(LetscodeError):
    """A model request failed. Only a `retryable` failure is tried again.

    `usage` is what the request was billed for all the same, as a refused one may be.
    """

    usage: Usage | None = None

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        retryable: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retryable = retryable
        self.retry_after = retry_after


class ContextOverflowError(ProviderError):
    """The request does not fit. `window` is the real size, when the server names it."""

    def __init__(self, message: str, *, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


def describe_error(error: BaseException) -> str:
    """One line about any exception."""
    if isinstance(error, LetscodeError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        name = os.fsdecode(error.filename) if isinstance(error.filename, bytes) else error.filename
        return f"{error.strerror}: {name}" if name else error.strerror
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
