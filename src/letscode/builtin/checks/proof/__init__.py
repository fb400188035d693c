"""Whether a passing check shows a fix: the old tests on the new code, and the new on the old.

`changes` sorts what a job changed into tests and code, with the help of `conventions`, `mixed`,
`build_files`, `cases`, `renames` and `moves`. `trials` runs the check in copies of the project.
"""
