"""The main content of a web page, as Markdown."""

import contextlib
import logging
import re
import warnings
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from markdownify import MarkdownConverter

from letscode import ToolError

MAX_BYTES = 5_000_000
_MAX_NUMBERED_ITEMS = 1_000  # For each number, markdownify counts all the items before it.
_NEVER_SHOWN = "script, style, noscript, template, svg, iframe, dialog, select, title, .headerlink"
_FURNITURE = "nav, footer, [role=navigation], [role=banner], [role=contentinfo], [role=search]"
_AROUND_THE_TEXT = "body > header, aside, [role=complementary]"

# Remarks on a flawed page would land in the middle of the screen.
warnings.filterwarnings("ignore", category=UnusualUsageWarning)
logging.getLogger("bs4").addHandler(logging.NullHandler())


def main_content(html: bytes, charset: str | None, address: str) -> str:
    """Convert a page, less its navigation. `charset` is the one that its server named."""
    if len(html) > MAX_BYTES:
        raise ToolError(f"The page is over the limit of {MAX_BYTES:,} bytes.", advice="Use bash.")
    page = BeautifulSoup(html, "html.parser", from_encoding=charset)
    title = " ".join(page.title.get_text().split()) if page.title else ""
    _remove(page, _NEVER_SHOWN)
    _make_links_whole(page, address)
    main = _main_part(page)
    for numbered in main.find_all("ol"):
        if len(numbered.find_all("li", recursive=False)) > _MAX_NUMBERED_ITEMS:
            numbered.name = "ul"
    converter = MarkdownConverter(
        heading_style="ATX", bullets="-", escape_underscores=False, escape_asterisks=False
    )
    try:
        text = converter.convert_soup(main)
    except RecursionError:  # Thousands of tags that were never closed.
        text = main.get_text("\n", strip=True)
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    return f"# {title}\n\n{text}" if title and text and not main.h1 else text


def _main_part(page: BeautifulSoup) -> Tag:
    for selector in ("main, [role=main]", "article"):
        found = [tag for tag in page.select(selector) if tag.get_text(strip=True)]
        if len(found) == 1:
            _remove(found[0], "nav, [role=navigation]")
            return found[0]
    # A page that has nothing else, such as a table of contents, keeps its navigation.
    furniture = page.select(f"{_FURNITURE}, {_AROUND_THE_TEXT}")
    inside = {id(text) for tag in furniture for text in tag.strings}
    if any(text.strip() and id(text) not in inside for text in page.strings):
        for tag in furniture:
            _blank(tag)
    return page


def _remove(part: Tag, selector: str) -> None:
    for tag in part.select(selector):
        _blank(tag)


def _blank(tag: Tag) -> None:
    """Empty a tag in place, since taking it out would mean a search among all its siblings."""
    tag.clear()
    tag.name, tag.attrs = "span", {}


def _make_links_whole(page: BeautifulSoup, address: str) -> None:
    if base := page.select_one("base[href]"):
        address = _joined(address, str(base["href"])) or address
    for name, attribute in (("a", "href"), ("img", "src")):
        for tag in page.find_all(name):
            tag[attribute] = _joined(address, str(tag.get(attribute, "")))
            del tag["title"]
            if name == "img" and not (tag["src"] and tag.get("alt")):
                _blank(tag)


def _joined(address: str, link: str) -> str:
    """Make a link absolute. One that leads nowhere else becomes empty, and so stays plain text."""
    if link.strip() and not link.startswith(("#", "data:", "javascript:")):
        with contextlib.suppress(ValueError):
            return urljoin(address, link.strip())
    return ""
