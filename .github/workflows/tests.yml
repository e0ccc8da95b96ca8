name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
          cache: pip
      - run: python -m pip install ".[test]"
      # Tests that need real data, a GPU or an absent program are skipped.
      - run: python -m pytest -q -n auto

  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
          cache: pip
      - run: python -m pip install ".[test,lint]"
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy
      - run: lint-imports
