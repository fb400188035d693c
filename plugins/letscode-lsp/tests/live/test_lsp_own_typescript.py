"""A project's own TypeScript, from npm, with none on PATH and no trust. tsc is the judge."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support import put

pytestmark = pytest.mark.timeout(600)
OUTSIDE = dict(os.environ)
OPTIONS = '"strict": true, "noEmit": true, "target": "es2020", "moduleResolution": "node"'
CART = "export function total(price: number) {\n  return price;\n}\n"


def run(*words):
    return subprocess.run(words, env=OUTSIDE, text=True, stdout=subprocess.PIPE).stdout


@pytest.fixture
def typescript(letscode_project, programs, tmp_path_factory):
    (programs / "node").symlink_to(shutil.which("node", path=OUTSIDE["PATH"]))

    def install(version, folder="."):
        prefix = tmp_path_factory.getbasetemp() / f"typescript-{version}"
        if not prefix.exists():
            run("npm", "install", "--no-audit", "--prefix", prefix, f"typescript@{version}")
        if folder:
            put(".gitignore", "node_modules\n")
            shutil.copytree(prefix / "node_modules", f"{folder}/node_modules", symlinks=True)
        return prefix / "node_modules/.bin"

    return install


def tsc_errors(config="tsconfig.json"):
    said = run("node_modules/.bin/tsc", "-p", config, "--noEmit", "--pretty", "false")
    return set(re.findall(r"(?m)^(\S+)\((\d+),\d+\): error TS\d+: (.{1,40})", said))


def reported(result):
    return set(re.findall(r"(?m)^(\S+):(\d+): (.{1,40})", result.partition("New errors")[2]))


def sources():
    return {path: path.read_text() for path in Path("src").rglob("*.ts")}


def shop(base_url):
    more = ', "baseUrl": "src"' if base_url else ""
    put("tsconfig.json", f'{{"compilerOptions": {{{OPTIONS}{more}}}, "include": ["src"]}}')
    put("src/lib/cart.ts", CART)
    put("src/lib/index.ts", "export { total } from './cart';\n")
    lib = "lib" if base_url else "./lib"
    for number in range(5):
        use = f"import {{\n  total,\n}} from '{lib}';\nexport const sum{number} = total(1);\n"
        put(f"src/use{number}.ts", use)
    put("src/all.ts", f"import * as all from '{lib}/cart';\nexport const sum = all.total(1);\n")
    put("src/far.ts", "import { sum0 } from './use0';\nexport const cents: number = sum0;\n")
    put("src/old.ts", "import { sum1 } from './use1';\nexport const old: null = [sum1].length;\n")


@pytest.mark.parametrize(
    ("version", "base_url"), [("5", True), ("5", False), ("5.0", True), ("7", False)]
)
async def test_the_errors_are_those_of_tsc_and_a_rename_is_whole(
    start, typescript, version, base_url
):
    typescript(version)
    shop(base_url)
    if version == "7":
        put("tsconfig.json", '{"compilerOptions": {"strict": true}, "include": ["src"]}')
    old = tsc_errors()
    work = await start("wait = 170")
    result = await work.edit("src/lib/cart.ts", "price: number", "price: number, tax: number")
    assert reported(result) == tsc_errors() - old and len(reported(result)) == 6, result
    await work.command("/undo")

    before = sources()
    result = await work.symbol("rename", "total", new_name="gross")
    assert sources() == {p: text.replace("total", "gross") for p, text in before.items()}, result
    assert tsc_errors() == old


async def test_it_follows_the_disk_and_errors_that_are_several_imports_away(start, typescript):
    typescript("5")
    shop(base_url=True)
    old = tsc_errors()
    work = await start("wait = 170")
    result = await work.edit("src/lib/cart.ts", "return price", "return `${price}`")
    assert reported(result) == tsc_errors() - old and "src/far.ts:2" in result
    await work.command("/undo")

    assert "errors" not in await work.use("write", path="src/tax.ts", content="export let a = 1;")
    user = "import { a } from 'tax';\nexport const b: string = a;\n"
    result = await work.use("write", path="src/new.ts", content=user)
    assert reported(result) == tsc_errors() - old and "src/new.ts:2" in result
    await work.symbol("outline", path="src/far.ts")
    put("src/tax.ts", "export let a = 'text';")  # As an editor would.
    assert "errors" not in await work.edit("src/new.ts", "= a;", "= a.trim();")
    result = await work.use("bash", command="rm src/tax.ts")
    assert reported(result) == tsc_errors() - old and "src/new.ts:1" in result

    # tsc leaves this file out, so its import is no error, and no rename can reach its use.
    script = "import { total } from 'lib/cart';\ntotal(1);\n"
    assert "errors" not in await work.use("write", path="tools/seed.ts", content=script)
    before = sources()
    result = await work.symbol("rename", "total", path="src/lib/cart.ts", new_name="gross")
    assert "Nothing was changed" in result and "tools/seed.ts:1" in result
    Path("tools/seed.ts").unlink()
    put("src/App.vue", "<script>\nimport { total } from 'lib';\n</script>\n")
    assert "src/App.vue:2" in await work.symbol("rename", "total", new_name="gross")
    assert sources() == before


async def test_another_version_on_the_path_breaks_nothing(start, typescript, monkeypatch):
    monkeypatch.setenv("PATH", str(typescript("7", folder=None)), prepend=os.pathsep)
    shop(base_url=True)
    before = sources()
    work = await start("wait = 170")
    result = await work.symbol("rename", "total", path="src/lib/cart.ts", new_name="gross")
    assert "Nothing was changed" in result and sources() == before

    typescript("5")
    result = await work.edit("src/lib/cart.ts", "price: number", "price: number, tax: number")
    assert len(reported(result)) == 6


async def test_a_package_of_a_workspace_has_its_own(start, typescript):
    put("package.json", "{}")
    put("web/tsconfig.json", '{"files": [], "references": [{"path": "tsconfig.app.json"}]}')
    put("web/tsconfig.app.json", f'{{"compilerOptions": {{{OPTIONS}, "baseUrl": "."}}}}')
    put("web/cart.ts", CART)
    put("web/use.ts", "import { total } from 'cart';\ntotal(1);\n")
    typescript("5", folder="web")
    work = await start("wait = 170")
    assert "web/use.ts:2: Argument" in await work.edit("web/cart.ts", ": number", ": string")
    assert "symbol" in work.agent.active_tools()


@pytest.mark.parametrize(
    ("package", "config", "path", "old", "new"),
    [
        (  # It has a baseUrl.
            "rxjs@7.8.2",
            "tsconfig.json",
            "src/internal/util/arrRemove.ts",
            "item: T)",
            "item: T, all: boolean)",
        ),
        ("immer@10.2.0", None, "src/utils/common.ts", "isMap(target: any", "isMap(target: 0"),
    ],
)
async def test_a_real_project(start, typescript, tmp_path, package, config, path, old, new):
    run("npm", "pack", "--silent", "--pack-destination", tmp_path, package)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as archive:
        archive.extractall(tmp_path, filter="data")
    shutil.copytree(tmp_path / "package/src", "src")
    for built in Path("src").glob("tsconfig*"):
        built.unlink()
    published = config and (tmp_path / "package" / config).read_text()
    put("tsconfig.json", published or f'{{"compilerOptions": {{{OPTIONS}}}}}')
    typescript("5")
    before = tsc_errors()
    work = await start("wait = 170")
    result = await work.edit(path, old, new)
    assert reported(result) == tsc_errors() - before != set(), result
