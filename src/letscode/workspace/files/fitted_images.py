"""Making any image fit what models accept."""

import base64
import io
import logging
import math
import warnings

import PIL.Image
import PIL.ImageOps
from PIL.ExifTags import Base as Exif

from letscode.core.errors import ToolError
from letscode.core.messages import Image, Part, Text
from letscode.workspace.files.image_types import MAX_IMAGE_BYTES, image_type

MAX_SIDE = 2_000  # Anthropic's limit once a request has many images. OpenAI's is 2,048.
MAX_PIXELS = 80_000_000
_MAX_PIECES = 8
_OVERLAP = 80  # A line of text that one piece cuts is whole in the next.
_LEGIBLE_SCALE = 0.5
# Not all that Pillow knows: some of its readers start other programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF", "ICO", "JPEG2000", "PSD", "PPM")

# Pillow's remarks on a flawed image would land in the middle of the screen.
warnings.filterwarnings("ignore", module=r"PIL\.")
logging.getLogger("PIL").addHandler(logging.NullHandler())


def image_parts(data: bytes) -> list[Part]:
    """An image in any common format, as a model accepts it; empty if `data` is not an image.

    A large one is scaled down, and a long one, such as a whole web page, is cut into pieces so
    that its text stays legible. Raises `ToolError` if it is damaged or huge.
    """
    try:
        with PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            return _parts(picture, data)
    except PIL.UnidentifiedImageError:
        if image_type(data):
            raise ToolError("The image is damaged.") from None
        return []
    except PIL.Image.DecompressionBombError:
        raise _too_large() from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ToolError(f"The image is damaged: {error}") from None


def _too_large() -> ToolError:
    return ToolError(
        f"The image is over the limit of {MAX_PIXELS:,} pixels.", advice="Crop it first."
    )


def _parts(picture: PIL.Image.Image, data: bytes) -> list[Part]:
    width, height = picture.size
    scale = _scale_for(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    picture.draft(None, size)  # A JPEG can be decoded at a fraction of its size.
    if picture.width * picture.height > MAX_PIXELS:
        raise _too_large()
    picture.load()
    fits = max(width, height) <= MAX_SIDE and len(data) <= MAX_IMAGE_BYTES
    upright = picture.getexif().get(Exif.Orientation, 1) == 1
    plain = picture.mode != "CMYK" and not getattr(picture, "is_animated", False)
    if fits and upright and plain and (mime_type := image_type(data)):
        return [Image(base64.b64encode(data).decode(), mime_type)]
    scaled = _in_colour(picture).resize(size, PIL.Image.Resampling.LANCZOS)
    pieces = _pieces(PIL.ImageOps.exif_transpose(scaled))
    note = f"[{width} × {height} pixels"
    note += f", scaled to {scale:.0%}" if scale < 1 else ""
    note += f", in {len(pieces)} overlapping pieces" if len(pieces) > 1 else ""
    photograph = picture.format in ("JPEG", "MPO", "AVIF")
    return [Text(note + "]"), *(_encoded(piece, lossy=photograph) for piece in pieces)]


def _scale_for(width: int, height: int) -> float:
    short, long = sorted((width, height))
    in_one_piece = min(1, MAX_SIDE / long)
    if in_one_piece >= _LEGIBLE_SCALE or long <= 2 * short:
        return in_one_piece
    return min(1, MAX_SIDE / short, _MAX_PIECES * (MAX_SIDE - _OVERLAP) / long)


def _in_colour(picture: PIL.Image.Image) -> PIL.Image.Image:
    if picture.mode.startswith("I"):  # Sixteen bits a pixel, which `convert` would clip to white.
        picture = picture.convert("I").point(lambda value: value * (1 / 257))
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    return picture if picture.mode == mode else picture.convert(mode)  # That would be a copy.


def _pieces(picture: PIL.Image.Image) -> list[PIL.Image.Image]:
    width, height = picture.size
    long = max(width, height)
    count = max(math.ceil((long - _OVERLAP) / (MAX_SIDE - _OVERLAP)), 1)
    step = math.ceil((long - _OVERLAP) / count)
    spans = [(n * step, min((n + 1) * step + _OVERLAP, long)) for n in range(count)]
    if height > width:
        return [picture.crop((0, top, width, bottom)) for top, bottom in spans]
    return [picture.crop((left, 0, right, height)) for left, right in spans]


def _encoded(picture: PIL.Image.Image, *, lossy: bool) -> Image:
    """Save a picture as PNG, which keeps small text sharp, or as JPEG if `lossy` or too large."""
    if not lossy and len(data := _saved(picture, "PNG")) <= MAX_IMAGE_BYTES:
        return Image(base64.b64encode(data).decode(), "image/png")
    flat = PIL.Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    return Image(base64.b64encode(_saved(flat, "JPEG")).decode(), "image/jpeg")


def _saved(picture: PIL.Image.Image, format: str) -> bytes:
    file = io.BytesIO()
    picture.save(file, format, quality=85)  # At this quality even noise stays within the limit.
    return file.getvalue()
