"""Real files of the kinds that `read` converts."""

import base64
import io
import json

import PIL.Image


def picture(width=40, height=30, format="PNG", mode="RGB", colour="red", **options):
    file = io.BytesIO()
    PIL.Image.new(mode, (width, height), colour).save(file, format, **options)
    return file.getvalue()


def opened(image):
    return PIL.Image.open(io.BytesIO(base64.b64decode(image.data)))


def pdf(*pages, password=None):
    import pypdf
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def named(**members):
        values = (NameObject(v) if isinstance(v, str) else v for v in members.values())
        return DictionaryObject(zip((NameObject(f"/{k}") for k in members), values, strict=True))

    writer, file = pypdf.PdfWriter(), io.BytesIO()
    font = named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for text in pages:
        page = writer.add_blank_page(300, 300)
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        content = ContentStream(None, writer)
        content.set_data(f"BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file)
    return file.getvalue()


def notebook(*sources, outputs=(), **layout):
    cells = [
        {"cell_type": "code", "metadata": {}, "outputs": list(outputs), "source": source}
        for source in sources
    ]
    return json.dumps({"cells": cells, "metadata": {"title": "Sales"}, "nbformat": 4}, **layout)
