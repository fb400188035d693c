"""Notes follow a repository, and not its path."""

import shutil

import pytest

from letscode import folder_key

DECISION = "We will use SQS, because nobody wants to run a broker."


@pytest.fixture
def knows(chat):
    """Whether the note, and whether the conversation, can be had in a folder."""

    async def run(folder, fact="OUR-FACT"):
        user = await chat(cwd=folder)
        return fact in await user.say("hi"), DECISION in await user.run("/memory search queue")

    return run


async def test_a_move_takes_them_along_and_the_old_path_inherits_nothing(repository, teach, knows):
    old = repository("old")
    await teach(old)
    moved = old.rename(old.with_name("moved"))
    assert await knows(repository("old", "unrelated")) == (False, False)
    assert await knows(moved) == (True, True)
    await teach(old, "THEIR-FACT")
    assert await knows(old, "THEIR-FACT") == (True, True)
    assert not (await knows(moved, "THEIR-FACT"))[0]


async def test_a_plain_folder_at_the_old_path_is_a_project_of_its_own(
    repository, teach, knows, chat, git
):
    old = repository("old")
    await (await chat(cwd=old)).run("/remember OUR-FACT")
    moved = old.rename(old.with_name("moved"))
    old.mkdir()
    await teach(old, "THEIR-FACT")
    assert await knows(old) == (False, True)
    assert await knows(moved) == (True, False)
    git(old, "init", "-q")
    sent = await (await chat(cwd=old)).say("hi")
    assert "THEIR-FACT" in sent and "OUR-FACT" not in sent


async def test_a_fresh_clone_has_them_by_any_form_of_the_address(repository, teach, knows, git):
    first = repository("first")
    await teach(first)
    git(first, "remote", "add", "origin", "https://me:hunter2@Example.com/team/app.git")
    git(first.parent, "clone", "first", "second")
    second = first.with_name("second")
    git(second, "remote", "set-url", "origin", "git@example.com:team/app")
    assert await knows(second) == (True, True)


@pytest.mark.parametrize("used_early", [False, True])
async def test_two_projects_from_one_template_stay_apart(repository, teach, knows, git, used_early):
    template = repository("template")
    one, two = template.with_name("one"), template.with_name("two")
    for project in (one, two):
        git(template.parent, "clone", "template", project.name)
        if used_early:
            await knows(project)
    git(one, "remote", "set-url", "origin", "git@example.com:team/one")
    git(two, "remote", "remove", "origin")
    await teach(one)
    assert await knows(two) == (False, False)
    assert await knows(shutil.copytree(two, two.with_name("copy"))) == (False, False)


async def test_a_copy_of_a_template_is_not_taken_for_a_move(repository, teach, knows, git):
    template = repository("template")
    one = shutil.copytree(template, template.with_name("one"))
    git(one, "remote", "add", "origin", "git@example.com:team/one")
    await teach(one)
    moved = one.rename(one.with_name("moved"))
    git(moved, "remote", "set-url", "origin", "git@example.com:team/moved")
    assert await knows(shutil.copytree(template, template.with_name("two"))) == (False, False)
    assert await knows(moved) == (True, True)


async def test_a_first_commit_may_be_amended_before_it_is_pushed(repository, teach, knows, git):
    first = repository("first")
    await teach(first)
    git(first, "commit", "--amend", "-m", "better")
    git(first, "remote", "add", "origin", "git@example.com:team/app")
    git(first.parent, "clone", "first", "second")
    git(first.with_name("second"), "remote", "set-url", "origin", "git@example.com:team/app")
    assert await knows(first.with_name("second")) == (True, True)


async def test_folders_that_were_named_by_path_are_adopted(repository, knows, git, folder):
    first = repository("first")
    git(first.parent, "clone", "first", "second")
    for project in (first, first.with_name("second")):
        notes = folder / f"projects/{project.name}-{folder_key(project)}"
        notes.mkdir(parents=True)
        (notes / "same-name.md").write_text(f"Fact of {project.name}")
    for project, fact in (("first", "first"), ("second", "second"), ("second", "first")):
        assert (await knows(first.with_name(project), f"Fact of {fact}"))[0]


async def test_the_record_of_checkouts_keeps_its_format(repository, knows, folder):
    project = repository("app")
    born = (project / ".git/description").stat().st_mtime_ns
    (folder / "projects/kept").mkdir(parents=True)
    (folder / "projects/kept/a.md").write_text("OUR-FACT")
    (folder.parent / "checkouts").mkdir()
    record = f'[{{"project": "kept", "path": "/gone", "born": {born}, "places": ["/gone"]}}]'
    (folder.parent / "checkouts/known.json").write_text(record)
    assert (await knows(project))[0]
