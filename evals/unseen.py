"""Jobs that were set aside, so that a score on them says how other requests will go.

Do not read them, or their failures, while you work on the agent. A job that was read belongs in
tuned_small_projects.py or tuned_real_code.py. seeded.py makes fresh ones.
"""

from evals.job import Job

JOBS: list[Job] = []
