"""Files that a model cannot read as they are: images, PDFs and notebooks."""

import asyncio
import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from letscode.core.env import ExecutionEnv
from letscode.core.errors import ToolError
from letscode.core.messages import Part, Text
from letscode.util.text import cut_middle, printable, well_formed
from letscode.workspace.files.textfile import text_codec

_MAX_BYTES = 64 << 20
_OUTPUT_CHARS = 1_000


async def read_as_parts(
    env: ExecutionEnv, path: Path, start: bytes, first_page: int = 1
) -> Iterator[Part] | None:
    """`document_parts` of the file that begins with `start`. Plain text is not read any further."""
    if not (is_document(path.name, start) or text_codec(start) is None):
        return None
    info = await env.stat(path)
    if info and info.size > _MAX_BYTES:
        raise ToolError(
            f"A file that is not plain text is read only up to {_MAX_BYTES >> 20} MB.",
            advice="Use bash.",
        )
    data = await env.read_bytes(path)
    return await asyncio.to_thread(document_parts, path.name, data, first_page)


def document_parts(name: str, data: bytes, first_page: int = 1) -> Iterator[Part] | None:
    """An image, a PDF or a notebook as text and images. None for anything else.

    The work is done as the parts are taken, so take them on a thread. A PDF starts at
    `first_page`. Raises `ToolError` for a document that cannot be read.
    """
    if _is_pdf(data):
        from letscode.workspace.files.pdf import pdf_parts

        return pdf_parts(data, first_page)
    if _is_notebook(name) and (cells := _cells(data)) is not None:
        return _notebook(cells)
    if text_codec(data) is None and (parts := _image(data)):
        return iter(parts)
    return None


def is_document(name: str, start: bytes) -> bool:
    """Whether this is a notebook or a PDF, either of which may pass for plain text."""
    return _is_notebook(name) or _is_pdf(start)


def _is_pdf(start: bytes) -> bool:
    return start[:1024].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"%PDF-")


def _is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def _image(data: bytes) -> list[Part]:
    from letscode.workspace.files.fitted_images import image_parts

    return image_parts(data)


def _cells(data: bytes) -> list[dict[str, Any]] | None:
    """A notebook's cells, or None if it is broken, since the model then needs to see its JSON."""
    try:
        cells = json.loads(data)["cells"]
        return [{"source": "", **cell} for cell in cells]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _notebook(cells: list[dict[str, Any]]) -> Iterator[Part]:
    yield Text("[A notebook. To edit a cell, match its source as shown here.]")
    for number, cell in enumerate(cells, 1):
        heading = f"[Cell {number} of {len(cells)}, {cell.get('cell_type')}]"
        yield Text(f"{heading}\n{_joined(cell['source'])}")
        try:
            for output in cell.get("outputs") or ():
                yield from _output(output)
        except (ToolError, ValueError, TypeError, AttributeError):
            yield Text("[The output is damaged.]")


def _output(output: dict[str, Any]) -> list[Part]:
    forms = output.get("data", {})
    if plot := forms.get("image/png") or forms.get("image/jpeg"):
        return [Text("[Output]"), *_image(base64.b64decode(_joined(plot)))]
    if output.get("output_type") == "error":
        text = f"{output.get('ename')}: {output.get('evalue')}"
    else:
        text = _joined(output.get("text") or forms.get("text/plain") or ", ".join(forms))
    return [Text(f"[Output]\n{cut_middle(printable(text).rstrip(), _OUTPUT_CHARS)}")]


def _joined(lines: object) -> str:
    return well_formed("".join(map(str, lines)) if isinstance(lines, list) else str(lines))
