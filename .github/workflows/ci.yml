name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", sessions: "lint,types,tests" }
          - { python: "3.11", sessions: long }
          - { python: "3.12", sessions: tests }
          - { python: "3.13", sessions: tests }
          - { python: "3.11", sessions: lowest }
          - { python: "3.11", sessions: "installs,soak" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Allow the user namespaces that bubblewrap needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
        env:
          NOXSESSION: ${{ matrix.sessions }}

  # As users have it: no bubblewrap, and AppArmor's restriction of user namespaces left on.
  stock:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, ubuntu-22.04, ubuntu-24.04]
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.12"
      - run: uv run hillclimb doctor
      - run: uv run hillclimb run bin-packing --attempts 10
      - if: runner.os == 'macOS'
        run: uv run pytest tests/core/sandbox tests/e2e/test_sandbox.py
