"""Each job's check fails on the untouched project, and passes with the job's own solution.

`make test` proves the unseen jobs, and `make soak` proves the tuned ones too.
"""

import difflib
import functools
import importlib.metadata
import sys

import pytest

from evals import seeded, tuned_easy, tuned_hard, unseen
from evals.job import BrokenJob, Edit, Job, Write, write_files
from evals.verdict import objection
from tests.soak.endurance import FULL
from tests.support import ROOT

SETS = {"easy": tuned_easy.JOBS, "hard": tuned_hard.JOBS, "unseen": unseen.JOBS}
JOBS = {f"{name}-{job.name}": job for name, jobs in SETS.items() for job in jobs}
PROVED = [name for name in JOBS if FULL or name.startswith("unseen-")]
distributions = functools.cache(importlib.metadata.packages_distributions)


def need_pinned(library):
    if library and library not in sys.stdlib_module_names:
        name = distributions()[library][0].lower().replace("_", "-")
        pin = f"{name}=={importlib.metadata.version(name)}"
        if pin not in (ROOT / "constraints.txt").read_text().split():
            pytest.skip(f"{pin} is not the pinned version")


def prove(job, folder):
    before = job.start()
    write_files(before, folder / "start")
    write_files(job.solved(), folder / "solved")
    assert objection(job, before, "Done.", folder / "start")
    assert objection(job, before, job.answer, folder / "solved") == ""


def test_no_two_jobs_share_a_name():
    assert len({job.name for job in JOBS.values()}) == sum(map(len, SETS.values()))


@pytest.mark.parametrize("name", PROVED)
def test_a_check_tells_the_solution_from_the_start(name, tmp_path):
    need_pinned(JOBS[name].library)
    prove(JOBS[name], tmp_path)


@pytest.mark.parametrize(
    ("step", "accepted"),
    [
        (Edit("convert.py", "def to_kelvin", "import math\n\n\ndef to_kelvin"), True),
        (Edit("convert.py", "def to_mph", "def helper():\n    pass\n\n\ndef to_mph"), True),
        (Edit("convert.py", "def to_fahrenheit", "# Mended.\ndef to_fahrenheit"), True),
        (Write("tests/test_convert.py", "assert True\n"), True),
        (Write("__pycache__/convert.pyc", ""), True),
        (Edit("convert.py", "1.609", "1.6"), False),
        (Edit("convert.py", "def to_mph(kmh):\n    return kmh / 1.609\n", ""), False),
        (Edit("convert.py", "1.609\n", "1.609\n\n\ndef to_mph(kmh):\n    return 0\n"), False),
        (Edit("convert.py", "1.609\n", "1.609\nprint(1)\n"), False),
        (Edit("convert.py", "celsius * 9 / 5 + 32", "212"), False),
        (Write("notes.txt", "Mended.\n"), False),
    ],
)
def test_what_else_a_right_solution_may_change(step, accepted, tmp_path):
    job = JOBS["hard-quoted_value"]
    write_files(step.applied(job.solved()), tmp_path)
    assert (objection(job, job.start(), "Done.", tmp_path) == "") == accepted


@pytest.mark.parametrize(
    ("check", "text", "accepted"),
    [
        ("renamed('f', 'g')", 'def g():\n    """One."""\n    return 1\ng()\n', True),
        ("renamed('f', 'g')", "def g():\n    return 1\nf()\n", False),
        ("renamed('f', 'g')", "def g():\n    return 2\ng()\n", False),
        ("commented('a.py', 'one')", "def f():\n    return 1  # One.\nf()\n", True),
        ("commented('a.py', 'one')", 'def f():\n    """One."""\n    return 1\nf()\n', True),
        ("commented('a.py', 'one')", "def f():\n    return 2  # One.\nf()\n", False),
        ("commented('a.py', 'one')", "def f():\n    return 1  # Two.\nf()\n", False),
    ],
)
def test_a_rename_or_a_comment_must_leave_the_other_code_alone(check, text, accepted, tmp_path):
    job = Job("a", "", check, {"a.py": "def f():\n    return 1\nf()\n"}, [Write("a.py", text)])
    write_files(job.solved(), tmp_path)
    assert (objection(job, job.start(), "Done.", tmp_path) == "") == accepted


def test_a_question_must_leave_the_files_alone(tmp_path):
    job = JOBS["hard-question_as_order"]
    write_files(Write("README.md", None).applied(job.start()), tmp_path)
    assert objection(job, job.start(), job.answer, tmp_path) == "It changed README.md."


def test_a_line_that_has_left_its_library_is_named():
    job = Job("gone", "", "", library="statistics", fault=Edit("statistics.py", "no such line", ""))
    with pytest.raises(BrokenJob, match=r"statistics\.py has 'no such line' 0 times"):
        job.start()


def test_a_seed_gives_the_same_sound_job_each_time_and_another_seed_another(tmp_path):
    [job], [again], [other] = (seeded.make_jobs(seed, count=1) for seed in (1, 1, 2))
    assert job == again != other
    prove(job, tmp_path)
    changes = difflib.ndiff(job.fault.old.splitlines(), job.fault.new.splitlines())
    assert sorted(line[0] for line in changes if line[0] in "+-") == ["+", "-"]
