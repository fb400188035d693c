import pytest

from letscode import Advice, ToolMessage, hookimpl
from letscode.testing import ScriptedModel, call
from tests.support import put

SOUND = {
    "a.ts": "const n: number = f<string>(1);\n",
    "a.tsx": "const n = <b>{f(1)}</b>;\n",
    "a.js": "const n = <b>{f(1)}</b>;\n",
    "a.go": "package a\nvar n = f(1)",
    "a.rs": "fn a() { f(1); }\n",
    "a.java": "class A { int n = f(1); }\n",
    "a.c": "int a(void) { return f(1); }\n",
    "a.h": "template <class T> T a() { return f(1); }\n",
    "a.sh": "echo $(seq 1)\n",
    "a.py": "f(1)\n",
}


@pytest.fixture
def told(make_agent, letscode_project):
    async def told(path, old, new, **options):
        model = ScriptedModel(call("edit", path=path, old_string=old, new_string=new))
        await (await make_agent(model, **options)).prompt("go")
        return model.result()

    return told


@pytest.mark.parametrize("name", SOUND)
async def test_an_edit_that_breaks_a_file_is_told(told, name):
    put(name, SOUND[name])
    assert "syntax error" not in await told(name, "1)", "2)")
    assert "syntax error" in await told(name, "2)", "2")


async def test_the_note_is_for_the_model_alone(make_agent, letscode_project):
    agent = await make_agent(ScriptedModel(call("write", path="a.py", content="f(\n")))
    (result,) = (m for m in (await agent.prompt("go")).messages if isinstance(m, ToolMessage))
    assert "syntax error" in result.text and "syntax error" not in Advice.left_out(result)


async def test_only_new_errors_are_told(told):
    put("a.ts", "let a = 1;\nlet b = (;\nlet c = 3;\nlet d = [4];\n")
    assert "syntax error" not in await told("a.ts", "let a", "// é\nlet a")
    report = await told("a.ts", "[4]", "[4")
    assert "line 5" in report and "line 3" not in report


async def test_a_language_server_takes_the_report_over(told):
    class Server:
        @hookimpl
        def letscode_reports_errors(self, path):
            return path.suffix == ".ts"

    put("a.ts", "f(1)")
    put("a.js", "f(1)")
    assert "syntax error" not in await told("a.ts", ")", "", plugins=[Server()])
    assert "syntax error" in await told("a.js", ")", "", plugins=[Server()])


@pytest.mark.parametrize(
    ("name", "content", "broken"),
    [
        ("a.yml", "a: !Ref b\n---\nc: ${{ d }}\n", False),
        ("a.yml", "{{- if .a }}\nb: [\n", False),
        ("a.yml", "a: [\n", True),
        ("a.ipynb", '{"cells": [}', True),
        ("a.ipynb", "{}", True),
    ],
)
async def test_files_of_data(told, name, content, broken):
    put(name)
    assert ("syntax error" in await told(name, "", content)) == broken
