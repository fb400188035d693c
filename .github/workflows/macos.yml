# The tests on macOS, which nobody has run yet. Start it by hand from the Actions tab. To have it
# run for every change, add `push:` and `pull_request:` under `on:`.
name: macOS
on:
  workflow_dispatch:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install and start
        run: |
          make install
          make run ARGS=--version
      # The sandbox's tests skip themselves where it does not start, which must not pass here.
      - name: Check that the sandbox starts
        run: |
          .venv/bin/python -c '
          import sys
          from letscode.workspace.sandbox.confinement import unavailable_reason
          sys.exit(unavailable_reason(True) or unavailable_reason(False))'
      - name: Test the sandbox
        run: make test ARGS='-rs tests/workspace tests/builtin/permissions'
      - name: Test the rest
        if: ${{ !cancelled() }}
        run: make test ARGS='-rs --ignore=tests/workspace --ignore=tests/builtin/permissions'
