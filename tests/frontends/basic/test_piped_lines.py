import os

import pytest

from letscode import UsageError
from letscode.frontends.basic.piped_lines import PipedLines
from letscode.testing import ScriptedModel, ScriptedServer
from tests.support import put, start_letscode


@pytest.mark.parametrize(
    "data", ["hi\r\n".encode("utf-16"), "你好\n".encode("utf-16"), b"\x7fELF\0"]
)
async def test_piped_lines_that_are_not_text_are_refused(data, tmp_path):
    (tmp_path / "input").write_bytes(data)
    usual = os.dup(0)
    try:
        with open(tmp_path / "input", "rb") as file:
            os.dup2(file.fileno(), 0)
        with pytest.raises(UsageError, match="UTF-16 or binary"):
            await PipedLines().next()
    finally:
        os.dup2(usual, 0)
        os.close(usual)


def test_a_file_of_prompts_is_worked_through_to_its_end(letscode_home, letscode_project):
    with (
        ScriptedServer(ScriptedModel("first answer", "second answer")) as server,
        put("prompts.txt", "one\n\ntwo").open() as prompts,
        start_letscode(server=server, stdin=prompts) as process,
    ):
        assert b"second answer" in process.communicate(timeout=60)[0]
        assert process.returncode == 0
