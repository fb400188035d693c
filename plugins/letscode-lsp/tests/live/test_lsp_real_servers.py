"""Against real servers, each where it is on PATH, and real projects from PyPI and npm."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from letscode_lsp.catalog import NATIVE_TYPESCRIPT, OLDER_TYPESCRIPT
from tests.support import put

pytestmark = pytest.mark.timeout(600)
REAL_HOME = dict(os.environ)
NPM_PACKAGES = {
    NATIVE_TYPESCRIPT.name: ["typescript@7"],
    OLDER_TYPESCRIPT.name: ["typescript@5"],
}

# For each language: its files; the edit that breaks the user; where; the function's name.
PYTHON = (
    {
        "pyproject.toml": "",
        "shop/__init__.py": "from shop.cart import total\n\n__all__ = ['total']\n",
        "shop/cart.py": "\ufeff# café\ndef total(price: int) -> int:\n    return price\n",
        "größe.py": "from shop import total\n\nold: int = 'x'\nprint('😀 é', total(1))\n",
    },
    ("shop/cart.py", "price: int", "price: int, tax: int"),
    "größe.py:4",
    "total",
)
TYPESCRIPT = (
    {
        "tsconfig.json": '{"compilerOptions": {"strict": true}}',
        "index.ts": "export { total } from './cart';\n",
        "cart.ts": "\ufeff// café\nexport function total(price: number) {\n  return price;\n}\n",
        "größe.ts": "import { total } from './index';\n\nconst old: number = 'x';\n"
        "export const all = ['😀 é', total(1), old];\n",
    },
    ("cart.ts", "price: number", "price: number, tax: number"),
    "größe.ts:4",
    "total",
)
GO = (
    {
        "go.mod": "module shop\n\ngo 1.21\n",
        "cart.go": "package shop\n\n// café\nfunc Total(price int) int {\n\treturn price\n}\n",
        "user.go": 'package shop\n\nvar old int = "x"\nvar all = []any{"😀 é", Total(1)}\n',
    },
    ("cart.go", "price int", "price int, tax int"),
    "user.go:4",
    "Total",
)
RUST = (
    {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        ".gitignore": "target\nCargo.lock\n",
        "src/cart.rs": "// café\npub fn total(price: i32) -> i32 {\n    price\n}\n",
        "src/lib.rs": 'mod cart;\n\npub fn old() -> i32 { "x" }\n'
        'pub fn all() -> (&\'static str, i32) { ("😀 é", cart::total(1)) }\n',
    },
    ("src/cart.rs", "price: i32", "price: i32, tax: i32"),
    "src/lib.rs:4",
    "total",
)
C = (
    {
        "compile_flags.txt": "-xc\n",
        "cart.h": "// café\nstatic inline int total(int price) {\n  return price;\n}\n",
        "user.c": '#include "cart.h"\n\nint old(void) { return missing; }\n'
        'int all(void) { return sizeof "😀 é" + total(1); }\n',
    },
    ("cart.h", "int price", "int price, int tax"),
    "user.c:4",
    "total",
)
SERVERS = {
    "ty": PYTHON,
    "pyright": PYTHON,
    "basedpyright": PYTHON,
    NATIVE_TYPESCRIPT.name: TYPESCRIPT,
    OLDER_TYPESCRIPT.name: TYPESCRIPT,
    "gopls": GO,
    "rust-analyzer": RUST,
    "clangd": C,
}


def run(*words):
    subprocess.run(words, check=True, env=REAL_HOME, stdout=subprocess.DEVNULL)


@pytest.fixture
def serve(start, tmp_path_factory, monkeypatch):
    async def served(server):
        folder = Path(sys.executable).parent
        if server in NPM_PACKAGES:
            prefix = tmp_path_factory.getbasetemp() / server
            if not prefix.exists():
                run("npm", "install", "--no-audit", "--prefix", prefix, *NPM_PACKAGES[server])
            folder = prefix / "node_modules/.bin"
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        if not shutil.which(server):
            pytest.skip(f"needs {server}")
        return await start(f"wait = 170\n[lsp.servers.{server}]", trusted=True)

    return served


def contents():
    files = [path for path in Path().rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in files if path.parts[0] not in (".git", "target")}


@pytest.mark.parametrize("server", SERVERS)
async def test_errors_lookups_and_a_rename_with_crlf_and_emoji(serve, server):
    files, (path, old, new), broken, name = SERVERS[server]
    for file, text in files.items():
        put(
            file,
            text.replace("\n", "\r\n") if file not in (".gitignore", "compile_flags.txt") else text,
        )
    work = await serve(server)

    report = (await work.edit(path, old, new)).partition(f"New errors, found by {server}:\n")[2]
    assert {line.partition(": ")[0] for line in report.splitlines()} == {broken}, (
        work.model.result()
    )
    await work.command("/undo")
    assert "error" not in await work.edit(path, "café", "thé")

    user, _, line = broken.partition(":")
    assert (await work.symbol("definition", name, path=user, line=int(line))).startswith(path)
    assert broken in await work.symbol("references", name)
    assert "price" in await work.symbol("type", name)
    assert name in await work.symbol("outline", path=path)

    before = contents()
    result = await work.symbol("rename", name, path=user, new_name=f"{name}2")
    assert "error" not in result
    renamed = {p: data.replace(name.encode(), f"{name}2".encode()) for p, data in before.items()}
    assert contents() == renamed, result
    await work.command("/undo")
    assert contents() == before

    put(user, b"\r\n\r\n" + Path(user).read_bytes())  # As an editor would.
    assert f"{user}:6" in await work.symbol("references", name)


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archives")
    run("npm", "pack", "--silent", "--pack-destination", folder, "rxjs@7.8.2")
    pip = shutil.which("pip") or pytest.skip("needs pip")
    run(pip, "download", "-q", "--no-deps", "--no-binary", "rich", "-d", folder, "rich==14.0.0")
    return folder


@pytest.mark.parametrize(
    ("server", "project", "folder", "name"),
    [
        ("ty", "rich", "rich", "cell_len"),
        ("pyright", "rich", "rich", "cell_len"),
        (NATIVE_TYPESCRIPT.name, "rxjs", "src", "isFunction"),
        (OLDER_TYPESCRIPT.name, "rxjs", "src", "isFunction"),
    ],
)
async def test_a_rename_in_a_real_project(serve, archives, tmp_path, server, project, folder, name):
    with tarfile.open(next(archives.glob(f"{project}-*"))) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    (top,) = (tmp_path / "unpacked").iterdir()
    shutil.copytree(top / folder, folder)
    shutil.copy(top / ("tsconfig.json" if project == "rxjs" else "pyproject.toml"), ".")
    before = contents()
    work = await serve(server)

    result = await work.symbol("rename", name, new_name="brandNew")
    after = contents()
    changed = [path for path in before if after[path] != before[path]]
    assert len(changed) >= 8, result
    assert "New errors" not in result
    assert {p: data.replace(b"brandNew", name.encode()) for p, data in after.items()} == before
    imported = re.compile(rf"import .*\b{name}\b.* from|from .* import .*\b{name}\b".encode())
    assert not [path for path in changed if imported.search(after[path])]
    await work.command("/undo")
    assert contents() == before
