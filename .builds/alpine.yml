image: alpine/latest
packages:
  - bash
  - build-base
  - coreutils
  - git
  - procps
  - python3
  - python3-dev
tasks:
  - ci: |
      cd letscode
      .ci/run
