import unicodedata
from pathlib import Path

import pytest

from letscode.testing import call
from tests.support import put

CODE = "".join(f"def rate_{n}(x):\n    return x * {n}\n\n\n" for n in range(5))
LONG = "".join(f"entry {n}\n" for n in range(30))


def write(path, content, **more):
    return call("write", path=path, content=content, **more)


def edit(path, old, new):
    return call("edit", path=path, old_string=old, new_string=new)


def read(path, **more):
    return call("read", path=path, **more)


@pytest.mark.parametrize(
    ("calls", "overwrite", "content", "allowed"),
    [
        ([read("f", limit=10)], False, "new\n", False),
        ([read("f", offset=11)], False, "new\n", False),
        ([read("f", limit=10), read("f", offset=12)], False, "new\n", False),
        ([read("f", limit=10), edit("f", "entry 3\n", "x\n")], False, "new\n", False),
        ([read("f", limit=10)], True, LONG[:80], False),
        ([read("f", limit=10)], True, "new\n", True),
        ([read("f", offset=11), read("f", limit=10)], False, "new\n", True),
        ([read("f"), read("f", limit=1)], False, "new\n", True),
    ],
)
async def test_only_what_was_seen_whole_may_be_replaced(use, calls, overwrite, content, allowed):
    file = put("f", LONG)
    result = await use(*calls, write("f", content, overwrite=overwrite))
    assert (file.read_text() == content) == allowed and ("only part" in result.text) != allowed


async def test_a_cut_line_was_not_seen(use):
    file = put("f", "x" * 3_000)
    await use(read("f"), write("f", "x" * 2_000), write("f", "x" * 2_000 + "…", overwrite=True))
    assert file.read_text() == "x" * 3_000


@pytest.mark.parametrize(
    "line",
    [
        "# ... rest of the file unchanged ...",
        "    // ...",
        "/* existing code */",
        "<!-- The other functions remain the same -->",
        "{/* Rest of the component here */}",
        "# (unchanged)",
        "def rate_1(x): ...  # same as before",
        "[rest omitted for brevity]",
        "# 其余代码保持不变",
    ],
)
async def test_a_comment_never_stands_for_code(use, line):
    file = put("f.txt", CODE)
    result = await use(read("f.txt"), write("f.txt", f"def rate_0(x):\n    return 0\n\n{line}\n"))
    assert file.read_text() == CODE and " ".join(line.split()) in result.text


async def test_a_comment_never_stands_for_code_in_an_edit(use):
    file = put("f.py", CODE)
    old = "def rate_1(x):\n    return x * 1\n"
    result = await use(edit("f.py", old, "def rate_1(x):\n    # ... existing code ...\n"))
    assert file.read_text() == CODE and "return x * 1" in result.text


@pytest.mark.parametrize(
    "content",
    [
        "# ... rest unchanged ...\n" + CODE.replace("x * 4", "4"),
        CODE.replace("return x * 2", "return x + x  # result is unchanged"),
        "# The other rates are now in tables.py\ndef rate_0(x): ...\n",
        "The rest of the file is unchanged\n",
    ],
)
async def test_other_comments_are_saved(use, content):
    file = put("f.txt", CODE)
    await use(read("f.txt"), write("f.txt", content))
    assert file.read_text() == content


@pytest.mark.parametrize(
    "attempt",
    [
        write("f.txt", "1\tname: shop\n2\tport: 8080\n"),
        write("f.txt", "1\tname: shop\nport: 8080\nhost: here\n"),
        write("copy.txt", "     1\tname: shop\n     2\tport: 80\n"),
        write("new.py", "1\timport os\n2\t\n3\tprint(os.sep)\n"),
        edit("f.txt", "name: shop\nport: 80", "1\tname: shop\n2\tport: 81"),
    ],
)
async def test_line_numbers_are_never_saved(use, attempt):
    file = put("f.txt", "name: shop\nport: 80\n")
    assert "has line numbers" in (await use(read("f.txt"), attempt)).text
    assert file.read_text() == "name: shop\nport: 80\n"
    assert not Path("copy.txt").exists() and not Path("new.py").exists()


async def test_a_table_may_start_its_rows_with_numbers(use):
    rows = "1\tann\n2\tbo\n"
    await use(write("t.tsv", rows), read("t.tsv"), write("t.tsv", rows + "3\tcy\n"))
    doubled = await use(write("t.tsv", "1\t1\tann\n2\t2\tbo\n"), continue_session=True)
    assert Path("t.tsv").read_text() == rows + "3\tcy\n" and doubled.is_error


@pytest.mark.parametrize(
    ("codec", "comment", "added"),
    [
        ("cp1251", "Остаток товара на складе", "новый предел"),
        ("cp932", "在庫の上限を設定する①", "新しい表"),
        ("gb18030", "设置仓库库存的上限数量", "新的"),
        ("cp949", "재고의 상한을 설정합니다", "새로운"),
        ("cp1252", "Größe des Lagers", "für €"),
    ],
)
async def test_a_legacy_file_is_shown_rightly_and_keeps_its_encoding(use, codec, comment, added):
    text = f"/* {comment} */\nint limit = 10;\n"
    file = put("f.c", text.encode(codec))
    shown = (await use(read("f.c"))).text
    assert comment in shown and codec in shown
    text += f"/* {added} */\n"
    await use(write("f.c", text), edit("f.c", "10;", f"20; // {added}"), continue_session=True)
    assert file.read_bytes() == text.replace("10;", f"20; // {added}").encode(codec)


async def test_a_file_is_not_converted_for_the_sake_of_one_character(use):
    file = put("f", data := "Остаток товара на складе\n".encode("cp1251"))
    result = await use(read("f"), write("f", "Остаток товара → склад\n"))
    assert file.read_bytes() == data and "cp1251, has no '→'" in result.text


async def test_every_tool_finds_a_name_that_looks_the_same(use):
    file = put(unicodedata.normalize("NFD", "café/d’écran 8.15\u202fAM.txt"), "one\n")
    typed = "café/d'écran 8.15 AM.txt"
    await use(read(typed), edit(typed, "one", "two"), write(typed, "three\n"))
    assert [path.read_text() for path in Path().glob("c*/*")] == ["three\n"] and file.exists()


async def test_a_name_that_looks_the_same_does_not_get_past_a_rule(use):
    put("my\u00a0notes", "PRIVATE")
    put(Path.home() / ".letscode/config.toml", '[permissions]\ndeny = ["read(my?notes)"]')
    assert "PRIVATE" not in (await use(read("my notes"))).text
