"""Errors in our own words. Editors show the message, which the SDK's helpers leave generic."""

from acp import RequestError


def refusal(reason: str) -> RequestError:
    """Say that the request was wrong."""
    return RequestError(RequestError.invalid_params().code, reason)


def failure(reason: str) -> RequestError:
    """Say that the request was right, but could not be carried out."""
    return RequestError(RequestError.internal_error().code, reason)


def not_found(reason: str) -> RequestError:
    """Say that a session is missing. Only on this error does an editor start a new one."""
    return RequestError(RequestError.resource_not_found().code, reason)


def needs_sign_in(reason: str) -> RequestError:
    """Say that there is no model. On this error an editor offers the ways to sign in."""
    return RequestError(RequestError.auth_required().code, reason)
