"""The JSON Schema that an answer is held to."""

import difflib
import itertools
import json
import re
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any, NoReturn

import jsonschema
import referencing
import referencing.exceptions
import referencing.jsonschema

from letscode import Section, UsageError, cut_middle, describe_error, one_line
from letscode.util.files import read_unicode

_ANNOTATIONS = ("title", "description", "default", "examples")
# These have no validator of their own, or are other programs' words that resemble a keyword.
_HELPING_KEYWORDS = (
    *("$defs", "$dynamicAnchor", "$recursiveAnchor", "minContains", "maxContains"),
    *("exclusiveMinimum", "exclusiveMaximum", "required", "propertyOrdering", "propertyOrder"),
    *("defaultProperties", "patternErrorMessage"),
)
_FORMATS = jsonschema.Draft202012Validator.FORMAT_CHECKER  # Older drafts know only some of these.
_FENCED = re.compile(r"^```[^\n]*\n(.*?)^```", re.DOTALL | re.MULTILINE)


class AnswerSchema:
    def __init__(self, file: Path) -> None:
        try:
            schema = json.loads(read_unicode(file))
            kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
            kind.check_schema(schema)
        except OSError as error:
            raise UsageError(f"--schema cannot be read: {describe_error(error)}") from None
        except jsonschema.SchemaError as error:
            problem = f"{error.json_path}: {error.message}"
            raise UsageError(f"--schema {file} is not a JSON Schema. At {problem}") from None
        except json.JSONDecodeError as error:
            raise UsageError(
                f"--schema {file} is not a JSON Schema: {error}. It must be plain JSON, "
                "with no comment, trailing comma or code fence."
            ) from None
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(f"--schema {file} is not a JSON Schema: {error}") from None
        if isinstance(schema, dict) and (strays := _only_unknown_keys(schema, kind.VALIDATORS)):
            raise UsageError(
                f"--schema {file} would accept any answer, since it has only unknown keys "
                f"({one_line(strays, 200)}). Give the schema itself, not a sample or a wrapper."
            )
        if misspelt := _misspelt_key(schema, kind.META_SCHEMA["$schema"], kind.VALIDATORS):
            raise UsageError(
                f'--schema {file} has the key "{one_line(misspelt[0], 100)}", which would be '
                f'ignored. Did you mean "{misspelt[1]}"?'
            )
        # With a registry of its own, a `$ref` never leads to a download.
        self._validator = kind(schema, registry=referencing.Registry(), format_checker=_FORMATS)
        instruction = (
            "A program reads your final answer. It must be JSON alone, with no other words, and "
            f"valid against this JSON Schema:\n{json.dumps(schema, ensure_ascii=False)}"
        )
        # A schema may also be `true` or `false`.
        self.section = Section("--schema", instruction, schema if isinstance(schema, dict) else {})

    def valid_json_in(self, answer: str) -> str:
        """The JSON on one line, without the words around it.

        Raises `ValueError` for a fault of the answer, and `UsageError` for one of the schema.
        """
        value = _value_in(answer)
        try:
            errors = list(itertools.islice(self._validator.iter_errors(value), 10))
        except referencing.exceptions.Unresolvable as error:
            raise UsageError(
                f"--schema refers to {error.ref}, which is not in it. Put every part in one file."
            ) from None
        except RecursionError:
            raise ValueError("it is nested too deeply, or the schema refers to itself") from None
        except ArithmeticError:
            raise ValueError("it has a number that is too large") from None
        if errors:
            faults = (f"{error.json_path}: {cut_middle(error.message, 300)}" for error in errors)
            raise ValueError("; ".join(faults))
        # As ASCII, so that no terminal's filter can change a character of it.
        return json.dumps(value, allow_nan=False)


def _only_unknown_keys(schema: dict[str, Any], keywords: Container[str]) -> str:
    """The keys of a file that sets no condition, such as a sample answer or an API's wrapper."""
    if any(key in keywords for key in schema):
        return ""
    return ", ".join(key for key in schema if key[:1] != "$" and key not in _ANNOTATIONS)


def _misspelt_key(schema: Any, dialect: str, keywords: Iterable[str]) -> tuple[str, str] | None:
    """Find an unknown key that is nearly a keyword, and that keyword. Others may be a vendor's."""
    specification = referencing.jsonschema.specification_with(dialect)
    lowered = {keyword.lower(): keyword for keyword in keywords}
    known = {*lowered.values(), *_HELPING_KEYWORDS}
    waiting = [schema]
    while waiting:
        if not isinstance(part := waiting.pop(), dict):
            continue
        for key in (key for key in part if key not in known and not key.startswith("x-")):
            if near := difflib.get_close_matches(key[:100].lower(), lowered, 1, 0.75):
                return key, lowered[near[0]]
        waiting += specification.subresources_of(part)
    return None


def _value_in(answer: str) -> Any:
    """Parse the JSON in an answer.

    The words around the JSON may hold brackets of the other kind, so the longer part counts.
    """
    enclosed = max(_between("{", "}", answer), _between("[", "]", answer), key=len)
    for candidate in [answer, *_FENCED.findall(answer)[-1:], enclosed or answer]:
        try:
            return json.loads(candidate, parse_constant=_refuse)
        except (ValueError, RecursionError) as error:
            fault = error
    raise ValueError(f"it is not JSON ({fault})")


def _between(opening: str, closing: str, text: str) -> str:
    return text[text.find(opening) : text.rfind(closing) + 1] if opening in text else ""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"JSON has no {constant}")
