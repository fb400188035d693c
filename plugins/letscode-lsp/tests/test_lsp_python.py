"""Against ty, a real server."""

from pathlib import Path

import pytest

from letscode import estimate_tokens
from letscode.testing import call
from tests.support import put

CART = """\
class Cart:
    def total(self) -> int:
        return 0


class Bill:
    def total(self) -> int:
        return 1


def net(price: int) -> int:
    return price
"""
USER = "from cart import net\n\nold: int = 'x'\nprint('😀', net(1))\n"


@pytest.fixture(autouse=True)
def project(letscode_project, ty):
    put("cart.py", CART)
    put("user.py", USER)


async def test_a_change_reports_its_own_errors_in_other_files_whoever_else_edits(start):
    work = await start()
    result = await work.edit("cart.py", "price: int", "price: str")
    assert "user.py:4: Argument" in result and "cart.py:12: " in result
    assert "user.py:3" not in result
    await work.command("/undo")

    put("theirs.py", "from cart import Bill\n\nBill(1)\nBill().total()\n")
    result = await work.use("bash", command="sed -i.bak '7s/self/self, tax/' cart.py")
    assert "theirs.py:4: " in result
    assert "theirs.py:3" not in result and "user.py" not in result

    result = await work.use("bash", command="rm cart.py")
    assert "user.py:1: Cannot resolve" in result

    put("pyproject.toml", "[tool.ty.src]\nexclude = ['user.py']\n")
    result = await work.edit("user.py", "(1))", "(1)")
    assert "never closed" in result and "found by ty" not in result


async def test_symbols_are_found_by_name(start):
    work = await start()
    assert await work.symbol("definition", "net") == "cart.py:11: def net(price: int) -> int:"
    assert "user.py:4: print('😀', net(1))" in await work.symbol("references", "cart.net()")
    assert "-> int" in await work.symbol("type", "net", path="user.py", line=4)
    assert "cart.py:2, cart.py:7" in await work.symbol("definition", "total")
    assert (await work.symbol("definition", "Bill.total")).startswith("cart.py:7:")
    assert "  7-8: def total(self) -> int:" in await work.symbol("outline", path="cart.py")

    assert "No symbol Till.total" in await work.symbol("type", "Till.total", path="cart.py")
    assert "holds absent" in await work.symbol("type", "absent")
    assert "needs the path" in await work.symbol("outline")
    assert "one identifier" in await work.symbol("rename", "net", new_name="a b")
    assert "not one of the project's" in await work.symbol("rename", "print", new_name="show")


async def test_a_rename_is_one_guarded_batch_that_undoes_exactly(start):
    put("crlf.py", "\ufeff" + USER.replace("\n", "\r\n"))
    put("latin.py", "# coding: latin-1\nfrom cart import net\né = net(1)\n".encode("latin-1"))
    put("stray.py", "from cart import net\nprint('éé".encode() + b"\xe2\x80', net(1))\n")
    put("exports.py", "from cart import net\n\n__all__ = ['net']\n")
    put("wrong.py", "import cart\n\ncart.net('old error')")
    put("again.py", "from cart import net as net\n")
    put("far.py", "import again\nfrom again import net\n\nnet(again.net(1))\n")
    put("note.py", "# net\n")
    before = {path: path.read_bytes() for path in Path().glob("*.py")}
    work = await start(answers=[None, "y"])
    await work.command("/permissions ask")

    await work.symbol("rename", "net", new_name="gross")
    assert {path: path.read_bytes() for path in before} == before
    result = await work.symbol("rename", "net", new_name="gross")
    assert len(work.ui.questions) == 2 and "+def gross(" in work.ui.questions[1]
    assert "note.py:1" in result and "New errors" not in result
    renamed = {path: data.replace(b"net", b"gross") for path, data in before.items()}
    assert {path: path.read_bytes() for path in before} == renamed | {Path("note.py"): b"# net\n"}

    await work.command("/undo")
    assert {path: path.read_bytes() for path in before} == before
    references = await work.symbol("references", "net")
    assert "crlf.py:4" in references and "far.py:4" in references

    await work.command("/permissions plan")
    assert "Plan mode" in await work.symbol("rename", "net", new_name="Bill")
    await work.command("/permissions auto")
    assert "do not clash:\ncart.py:6" in await work.symbol("rename", "net", new_name="Bill")


async def test_a_rename_that_cannot_be_whole_changes_nothing(start):
    work = await start()
    clash = put("clash.py", "from cart import net\n\ngross = 1\nprint(net(gross))\n")
    result = await work.symbol("rename", "net", new_name="gross")
    assert "would cause errors. See clash.py:4" in result
    clash.unlink()

    put("tools/seed.py", "from elsewhere.cart import net\n\nnet(1)\n")
    result = await work.symbol("rename", "net", path="cart.py", new_name="gross")
    assert "cannot follow. See tools/seed.py:1" in result
    assert (Path("cart.py").read_text(), Path("user.py").read_text()) == (CART, USER)


@pytest.mark.parametrize("flags", [{}, {"yolo": True}])
async def test_a_denied_file_is_neither_quoted_nor_changed(start, flags):
    private = put("vault.py", text := "from cart import net\n\nKEY = 'hunter2'\nnet(271828)\n")
    put("far.py", "from cart import net\nfrom vault import KEY\n\nmine = KEY\n")
    work = await start(deny=["read(vault.py)"], **flags)
    results = [
        await work.symbol("references", "net"),
        await work.edit("far.py", "mine = KEY", "mine = KEY\nnet(KEY)\nnet('shown')"),
        await work.symbol("type", "mine", path="far.py", line=4),
        await work.symbol("rename", "net", new_name="gross"),
    ]
    assert "user.py:4: " in results[0] and "shown" in results[1]
    assert "a rule denies hold net. See vault.py:1" in results[3] and private.read_text() == text
    assert "hunter2" not in work.model.sent() and "271828" not in work.model.sent()


async def test_a_file_that_may_hold_credentials_is_named_but_not_quoted(start):
    put("id_rsa_tools.py", "from cart import net\n\nKEY = 'hunter2'\nnet(271828)\n")
    work = await start()
    results = [
        await work.symbol("references", "net"),
        await work.edit("cart.py", "price: int", "price: str"),
    ]
    for result in results:
        assert "id_rsa_tools.py:4: [not shown" in result and "271828" not in result
    assert not work.ui.questions


async def test_the_tool_is_small_and_offered_only_where_it_can_be_used(start, programs):
    work = await start()
    work.model.add(call("read", path="cart.py"))
    await work.agent.prompt("hello")
    assert estimate_tokens(work.agent.active_tools()["symbol"].spec) <= 115
    assert "starts when it is needed" in await work.command("/lsp")

    small = await start(window=16_000)
    await small.agent.prompt("hello")
    assert "symbol" not in small.agent.active_tools()

    (programs / "ty").rename(programs / "elsewhere")
    without = await start("[lsp.servers.pyright]\nenabled = false")
    assert await without.edit("cart.py", "price: int", "price: str") == "Edited cart.py at line 11."
    assert "symbol" not in without.agent.active_tools()
    assert "uv tool install ty" in await without.command("/lsp")
