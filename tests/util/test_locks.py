import asyncio

import pytest

from letscode import FileLock, replacing_file


def test_a_lock_keeps_others_out_until_it_is_released(tmp_path):
    for path in (tmp_path, tmp_path / "new" / "lock"):
        with FileLock(path):
            assert not FileLock(path).acquire(timeout=0)
            assert not FileLock(path, shared=True).acquire(timeout=0.03)
        with FileLock(path, shared=True), FileLock(path, shared=True):
            assert not FileLock(path).acquire(timeout=0)


async def test_waiting_says_so_and_ends_with_the_lock(tmp_path):
    busy = asyncio.Event()
    with FileLock(tmp_path):
        waiting = asyncio.create_task(FileLock(tmp_path).wait(busy.set))
        await busy.wait()
    with await waiting:
        assert not FileLock(tmp_path).acquire(timeout=0)


def test_a_replacement_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "folder" / "file"
    path.parent.mkdir()
    path.write_text("old")
    with pytest.raises(KeyError), replacing_file(path) as draft:
        draft.write(b"half")
        raise KeyError
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
