"""Each job's check fails on the untouched project, and passes with the job's own solution."""

import pytest

from evals import tuned_easy, tuned_hard
from evals.job import write_files
from evals.verdict import objection

JOBS = [*tuned_easy.JOBS, *tuned_hard.JOBS]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_a_check_tells_the_solution_from_the_start(job, tmp_path):
    before = job.start()
    write_files(before, tmp_path / "start")
    write_files(job.solved(), tmp_path / "solved")
    assert objection(job, before, "Done.", tmp_path / "start")
    assert objection(job, before, job.answer, tmp_path / "solved") == ""
