"""From what the editor sends to what an agent takes."""

import base64
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import schema

from letscode import Part, Text, ToolError, shown_path
from letscode_acp.errors import refusal


def message(blocks: list[Any], cwd: Path) -> tuple[str, list[Part]]:
    """Return the line as it was typed, with each mention in its place, and the attachments."""
    line = ""
    attachments: list[Part] = []
    for block in blocks:
        piece = ""
        if isinstance(block, schema.TextContentBlock):
            piece = block.text
        elif isinstance(block, schema.ImageContentBlock):
            attachments += _image(block.data)
        elif isinstance(block, schema.ResourceContentBlock):
            piece = f"`{_name(block.uri, cwd)}`"
        elif isinstance(block, schema.EmbeddedResourceContentBlock):
            name = _name(block.resource.uri, cwd)
            piece = f"`{name}`"
            attachments += _embedded(block.resource, name)
        else:
            raise refusal(f"letscode takes text, images and files, but not {block.type}.")
        touching = line[-1:].strip() and piece[:1].strip() and piece[0] not in ",.;:?!)"
        line += f" {piece}" if touching else piece
    if not line.strip() and not attachments:
        raise refusal("The prompt is empty.")
    return line, attachments


def mcp_servers(servers: list[Any]) -> dict[str, dict[str, Any]]:
    """Put servers in the form of `.mcp.json`, which is how letscode-mcp takes them."""
    found: dict[str, dict[str, Any]] = {}
    for server in servers:
        if isinstance(server, schema.McpServerStdio):
            env = {variable.name: variable.value for variable in server.env}
            found[server.name] = {"command": server.command, "args": server.args, "env": env}
        elif isinstance(server, schema.HttpMcpServer | schema.SseMcpServer):
            headers = {header.name: header.value for header in server.headers}
            found[server.name] = {"type": server.type, "url": server.url, "headers": headers}
        else:
            found[server.name] = {"type": server.type}
    return found


def _name(uri: str, cwd: Path) -> str:
    """Name a file as the model would, with a selection's lines. Other URIs stay as they are."""
    if not uri.startswith("file:///"):
        return uri
    parts = urlsplit(uri)
    name = shown_path(Path(unquote(parts.path)), cwd)
    return f"{name}#{parts.fragment}" if parts.fragment else name


def _embedded(resource: Any, name: str) -> list[Part]:
    if isinstance(resource, schema.TextResourceContents):
        return [Text(f"{name}, as the editor has it:\n{resource.text}")]
    if (resource.mime_type or "").startswith("image/"):
        return _image(resource.blob)
    return [Text(f"[{name} is binary, so its content was left out]")]


def _image(encoded: str) -> list[Part]:
    """Make an image fit, since a saved one that the provider refuses would fail every request."""
    from letscode import image_parts  # It imports Pillow.

    try:
        parts = image_parts(base64.b64decode(encoded, validate=True))
    except ValueError:
        raise refusal("The image is not valid base64.") from None
    except ToolError as error:
        raise refusal(str(error)) from None
    if not parts:
        raise refusal("The image is in no format that letscode knows. Send a PNG or a JPEG.")
    return parts
