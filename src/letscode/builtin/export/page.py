"""The HTML export: no script, nothing fetched, and every piece of text escaped."""

from html import escape

from markdown_it import MarkdownIt

from letscode.builtin.export.blocks import Block

# Raw HTML is shown as text. A Markdown image would be fetched, which could leak what is in its URL.
_MARKDOWN = MarkdownIt("js-default").disable("image")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_DIFF_CLASSES = {"+": "added", "-": "removed"}
_STYLE = """
:root { color-scheme: light dark; --line: #8885; --tint: #8881; --dim: light-dark(#555, #aaa);
  --good: light-dark(#116329, #7ee787); --bad: light-dark(#b3201f, #ff8f87) }
body { font: 16px/1.55 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere }
body > h1 { font-size: 1.5rem }
.speaker { font-size: .8rem; letter-spacing: .06em; text-transform: uppercase; color: var(--dim);
  margin: 2rem 0 .5rem }
.plain { white-space: pre-wrap; padding: .6rem .9rem; background: #3b82f618;
  border-left: 3px solid #3b82f6 }
.prose :is(h1, h2, h3) { font-size: 1.15rem }
.note { color: var(--dim); font-style: italic }
code, pre, summary { font: .85rem/1.45 ui-monospace, Menlo, Consolas, monospace }
pre { background: var(--tint); padding: .7rem .9rem; border-radius: 6px; overflow-x: auto }
:not(pre) > code { background: var(--tint); padding: .1em .3em; border-radius: 4px }
details { margin: .3rem 0 } details pre { margin: .3rem 0 .7rem; max-height: 32rem }
summary { color: var(--dim); cursor: pointer }
.error summary, .removed { color: var(--bad) } .added { color: var(--good) }
table { border-collapse: collapse } td, th { border: 1px solid var(--line); padding: .25rem .6rem }
blockquote { margin-left: 0; padding-left: 1rem; border-left: 3px solid var(--line) }
img { display: block; max-width: 100%; margin: .5rem 0 }
"""


def as_page(title: str, blocks: list[Block]) -> str:
    return "\n".join(
        [
            '<!doctype html>\n<html>\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
            f"<h1>{escape(title)}</h1>",
            *map(_drawn, blocks),
            "</body>\n</html>\n",
        ]
    )


def _drawn(block: Block) -> str:
    if block.kind == "prose":
        return f'<div class="prose">{_MARKDOWN.render(block.text)}</div>'
    text, label = escape(block.text), escape(block.label)
    match block.kind:
        case "speaker":
            return f'<h2 class="speaker">{text}</h2>'
        case "plain" | "note":
            return f'<p class="{block.kind}">{text}</p>'
        case "image":
            return f'<img alt="An image from the conversation" src="data:{label};base64,{text}">'
        case "diff":
            text = "\n".join(map(_coloured, text.split("\n")))
    shown = " open" if block.kind == "diff" else ""
    summary = f"<summary>{label}</summary>"
    return f'<details class="{block.kind}"{shown}>{summary}<pre>{text}</pre></details>'


def _coloured(line: str) -> str:
    style = _DIFF_CLASSES.get(line[:1])
    return f'<span class="{style}">{line}</span>' if style else line
