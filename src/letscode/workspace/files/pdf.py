"""The text of a PDF, at a bounded cost.

pypdf parses a page's drawing in Python, on a thread that nothing can interrupt, and a chart can
have millions of strokes. So strokes are taken out first, and the rest of the work is metered. Its
unit is a byte of content, of which pypdf parses about a million a second.
"""

import io
import logging
import re
from collections.abc import Iterator
from typing import Any

import pypdf
from pypdf.generic import ArrayObject, EncodedStreamObject, StreamObject

from letscode.core.errors import ToolError, describe_error
from letscode.core.messages import Part, Text
from letscode.util.text import well_formed

_MAX_PAGE_WORK = 2_000_000
_MAX_READ_WORK = 2_000_000
_PAGE_WORK = 2_000
_FORM_WORK = 200
_STRIPPED_PER_UNIT = 15
_LIGHT_STREAM_BYTES = 50_000
# A block of text is matched only to be kept, since its strings may look like strokes.
_TEXT_OR_STROKES = re.compile(
    rb"(?<!\S)(?:(BT\b.*?(?:\sET(?!\S)|\Z))"
    rb"|(?:(?:[-+.\d]++\s++){0,6}+(?:re|rg|RG|[fBbW]\*?|[mlcvyhSsnwgGkKjJ])\s++){1,1000}+)",
    re.DOTALL,
)

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It reports each flaw that it mends.


class _TooMuchDrawing(BaseException):
    """Ends the reading of a page. pypdf would swallow an `Exception` inside a figure."""


def pdf_parts(data: bytes, first_page: int) -> Iterator[Part]:
    """The pages from `first_page` on, as far as one read may go."""
    try:
        pages = pypdf.PdfReader(io.BytesIO(data)).pages
        count = len(pages)
    except pypdf.errors.FileNotDecryptedError:
        raise ToolError("The PDF needs a password.") from None
    except pypdf.errors.DependencyError:
        raise ToolError(
            "The PDF is encrypted.", advice="Try pdftotext or qpdf --decrypt."
        ) from None
    except Exception as error:  # A damaged file makes pypdf raise errors of every kind.
        raise ToolError(f"The PDF is damaged ({describe_error(error)}).") from None
    if not 1 <= first_page <= count:
        raise ToolError(f"There is no page {first_page}: the PDF has {count}.")
    work = 0
    for number in range(first_page, count + 1):
        if work >= _MAX_READ_WORK:
            yield Text(f"[More pages follow: read again with page={number} and no offset.]")
            return
        yield Text(f"[Page {number} of {count}]")
        reading = _PageReading()
        try:
            yield from reading.parts(pages[number - 1])
        except _TooMuchDrawing:
            yield Text("[This page has too much drawing to be read here. Try pdftotext.]")
        except Exception as error:
            yield Text(f"[This page cannot be read ({describe_error(error)}). Try pdftotext.]")
        work += min(reading.work, _MAX_PAGE_WORK)


class _PageReading:
    """The reading of one page, and the work that it has taken."""

    def __init__(self) -> None:
        self.work = _PAGE_WORK
        self._seen: set[int] = set()
        self._form_sizes: dict[str, int] = {}

    def parts(self, page: pypdf.PageObject) -> list[Part]:
        contents = _entry(page, "/Contents")
        several = isinstance(contents, ArrayObject)
        for stream in (each.get_object() for each in contents) if several else [contents]:
            self._spend(self._strip(stream))
        self._strip_forms(page)
        if text := well_formed(page.extract_text(visitor_operand_before=self._meter)).strip():
            return [Text(text)]
        from letscode.workspace.files.fitted_images import image_parts

        scans = [part for image in page.images[:3] for part in image_parts(image.data or b"")]
        return scans or [Text("[No text]")]

    def _strip_forms(self, owner: Any) -> None:
        """Strip the figures that are placed by name, and drop those with no text."""
        objects = _entry(_entry(owner, "/Resources"), "/XObject")
        for name, reference in list(objects.items()):
            form = reference.get_object()
            if _entry(form, "/Subtype") != "/Form" or not isinstance(form, StreamObject):
                continue
            if id(form) not in self._seen:
                self._seen.add(id(form))
                self._strip(form)
                self._strip_forms(form)
            if b"BT" in (data := form.get_data()) or b"Do" in data:
                size = _FORM_WORK + len(data)
                self._form_sizes[name] = max(size, self._form_sizes.get(name, 0))
            else:
                objects.pop(name, None)

    def _strip(self, stream: object) -> int:
        """Take the strokes out of a large stream, and return the size that is left to parse."""
        if not isinstance(stream, StreamObject):
            return 0
        if len(data := stream.get_data()) > _LIGHT_STREAM_BYTES:
            self._spend(len(data) // _STRIPPED_PER_UNIT)
            data = _TEXT_OR_STROKES.sub(rb"\1", data)
            decoded = stream.decoded_self if isinstance(stream, EncodedStreamObject) else None
            (stream if decoded is None else decoded).set_data(data)
        return len(data)

    def _meter(self, operator: bytes, operands: list[Any], *matrices: object) -> None:
        """Count a form each time that it is placed, since pypdf parses it again."""
        if operator == b"Do" and operands:
            self._spend(self._form_sizes.get(str(operands[0]), 0))

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > _MAX_PAGE_WORK:
            raise _TooMuchDrawing


def _entry(owner: Any, key: str) -> Any:
    """Look a key up as `[]` does, which follows references, unlike `get`."""
    return owner[key] if isinstance(owner, dict) and key in owner else {}
