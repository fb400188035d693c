import base64
import contextlib
import json
import re
import threading

import PIL.Image
import pytest

from letscode import Image
from letscode.testing import call
from tests.samples import notebook, opened, pdf, picture
from tests.support import put


@pytest.fixture
def read(use):
    async def read(name, data, window=128_000, **more):
        put(name, data)
        return await use(call("read", path=name, **more), window=window)

    return read


def images(result):
    return [part for part in result.content if isinstance(part, Image)]


async def test_an_image_that_fits_is_sent_as_it_is_whatever_its_name(read):
    result = await read("f.txt", data := picture())
    assert images(result) == [Image(base64.b64encode(data).decode(), "image/png")]


def turned():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    return picture(format="JPEG", exif=exif)


@pytest.mark.parametrize(
    ("make", "sizes"),
    [
        (lambda: picture(2_400, 300, mode="L"), [(2_000, 250)]),
        (lambda: picture(60, 5_000), [(60, 1_720)] * 3),
        (lambda: picture(format="BMP"), [(40, 30)]),
        (lambda: picture(format="TIFF", mode="I;16", colour=20_000), [(40, 30)]),
        (lambda: picture(format="JPEG", mode="CMYK"), [(40, 30)]),
        (turned, [(30, 40)]),
    ],
)
async def test_any_image_is_made_to_fit(read, make, sizes):
    sent = [opened(image) for image in images(await read("f", make()))]
    assert [image.size for image in sent] == sizes
    assert sent[0].format in ("PNG", "JPEG") and sent[0].getpixel((5, 5)) != (255, 255, 255)


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: picture(400, 400)[:-200], "image is damaged"),
        (lambda: picture(format="AVIF").replace(b"av01", b"none"), "image is damaged"),
        (lambda: picture(9_000, 9_000, mode="1", colour=0), "over the limit"),
        (lambda: pdf("x")[:100], "PDF is damaged"),
        (lambda: pdf("x", password="p"), "needs a password"),
    ],
)
async def test_what_cannot_be_shown_is_explained(read, make, complaint):
    result = await read("f", make())
    assert result.is_error and complaint in result.text


STROKES = "10.25 20.5 m 30.5 40.25 l S\n" * 40_000


async def test_the_text_among_the_strokes_of_a_chart_is_read(read):
    data = pdf(f"Axis 1 2 m x) Tj ET {STROKES} BT /F1 12 Tf (Caption")
    text = (await read("f", data)).text
    assert "Axis 1 2 m x" in text and "Caption" in text


async def test_a_page_too_heavy_to_parse_is_named_with_the_way_on(read):
    data = pdf("x) Tj ET " + "q Q " * 600_000 + "BT (y", "Second")
    text = (await read("f", data)).text
    assert "too much drawing" in text and "page=2" in text and "Second" not in text
    assert "Second" in (await read("f", data, page=2)).text


async def test_images_read_together_are_converted_one_at_a_time(use, monkeypatch):
    opening, threads, overlaps = PIL.Image.open, set(), []

    @contextlib.contextmanager
    def watched(*arguments, **options):
        threads.add(threading.get_ident())
        with opening(*arguments, **options) as image:
            yield image
        overlaps.append(len(threads))
        threads.discard(threading.get_ident())

    names = [put(f"{n}.png", picture(2_400, 600)).name for n in range(4)]
    monkeypatch.setattr(PIL.Image, "open", watched)
    await use([call("read", path=name) for name in names])
    assert overlaps == [1] * 4


async def test_a_pdf_comes_by_page(read):
    data = pdf(*(f"Text {n} " + "word " * 150 for n in range(1, 10)))
    first = (await read("f", data, window=4_096)).text
    assert "[Page 1 of 9]\nText 1 " in first and "Text 4" not in first
    offset = int(re.search(r"offset=(\d+)", first)[1])
    assert "Text 3" in (await read("f", data, offset=offset)).text
    assert (await read("f", data, page=8)).text.startswith("f\n[Page 8 of 9]\nText 8")
    assert "page=8 and offset=3." in (await read("f", data, page=8, limit=2)).text
    assert "(from page 8 of 9 on)" in (await read("f", data, page=8, limit=2)).text
    assert "the PDF has 9" in (await read("f", data, page=10)).text


async def test_a_scanned_page_comes_as_an_image(read):
    assert [opened(i).size for i in images(await read("f", picture(format="PDF")))] == [(40, 30)]


async def test_a_notebook_shows_cells_short_outputs_and_plots(read, use):
    outputs = [
        {"output_type": "stream", "text": ["\x1b[31mrow\n"] * 5_000},
        {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": []},
        {"data": {"image/png": base64.b64encode(picture()).decode()}},
    ]
    result = await read("n.ipynb", notebook(['a = "é"\n', "b"], outputs=outputs))
    assert '[Cell 1 of 1, code]\na = "é"\nb\n[Output]\nrow\n' in result.text
    assert "KeyError: 'x'" in result.text and len(result.text) < 1_500 and images(result)
    cut = await use(call("read", path="n.ipynb", limit=4))
    assert "More lines follow (from cell 1 of 1 on)" in cut.text
    written_back = call("write", path="n.ipynb", content=result.text)
    assert "only part" in (await use(written_back, continue_session=True)).text


@pytest.mark.parametrize("layout", [{"indent": 1, "ensure_ascii": False}, {}, {"indent": "\t"}])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["# é\n", 'draw("a")'], ["# é\n", 'draw("ü")\n', "show()"]),
        (['draw("a")'], ['draw("ü")\n', "show()"]),
        ('draw("a")\n', 'draw("ü")\nshow()\n'),
    ],
)
async def test_an_edit_changes_only_a_cells_source(use, layout, before, after):
    def saved(source):
        text = notebook([], ["é\n"], source, outputs=[{"text": ['draw("a")']}], **layout)
        return text.replace("\n", "\r\n").encode()

    file = put("n.ipynb", saved(before))
    change = {"old_string": 'draw("a")', "new_string": 'draw("ü")\nshow()'}
    assert (await use(call("edit", path="n.ipynb", **change))).text == "Edited n.ipynb at cell 3."
    assert file.read_bytes() == saved(after)


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ("x = 1", "x = 2", "matches 2 times"),
        ('"Sales"', '"Costs"', "Edited"),
        ('"Sales"', "Costs", "no longer be valid"),
        ("absent", "x", "not found"),
    ],
)
async def test_a_notebook_stays_valid(use, old, new, answer):
    file = put("n.ipynb", notebook(["x = 1"], ["x = 1"]))
    assert answer in (await use(call("edit", path="n.ipynb", old_string=old, new_string=new))).text
    assert [cell["source"] for cell in json.loads(file.read_text())["cells"]] == [["x = 1"]] * 2


async def test_a_broken_notebook_is_read_and_mended_as_json(read, use):
    assert (await read("n.ipynb", '{"cells": [}')).text == '1\t{"cells": [}'
    mended = await use(call("edit", path="n.ipynb", old_string="[", new_string="[]"))
    assert mended.text == "Edited n.ipynb at line 1."
