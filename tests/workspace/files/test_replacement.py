import pytest

from letscode.workspace.files.replacement import save


@pytest.mark.parametrize(
    ("name", "in_the_twin"),
    [
        ("node_modules/.pnpm/a@1/node_modules/a/index.js", b"old"),
        ("env/lib/python3.12/site-packages/a.py", b"old"),
        ("notes.txt", b"new"),
    ],
)
def test_only_an_installed_file_is_parted_from_its_links(
    tmp_path, letscode_home, name, in_the_twin
):
    twin, path = tmp_path / "twin", tmp_path / name
    twin.write_bytes(b"old")
    twin.chmod(0o755)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.hardlink_to(twin)
    save(path, b"new")
    assert (path.read_bytes(), twin.read_bytes()) == (b"new", in_the_twin)
    assert path.stat().st_mode & 0o777 == 0o755
