image: ubuntu/lts
packages:
  - git
  - make
  - python3
  - python3-venv
tasks:
  - ci: |
      cd letscode
      .ci/run
  - wheels: |
      cd letscode
      make verify-dist verify-plugin
