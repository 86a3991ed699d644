# Tests each push and pull request on Linux, macOS and Windows, and checks the code's style, types and manual.
name: Test

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, python: "3.11" }
          - { runner: macos-15, python: "3.13" }
          - { runner: windows-2025, python: "3.13" }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - name: Keep the line ends of the test files
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: Swatinem/rust-cache@v2
      - name: Install
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install . --group test
      - run: cargo test --locked --package foldwise-core
      - run: python -m pytest

  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: Swatinem/rust-cache@v2
      - name: Install
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install --editable . --group lint --group docs
      - run: ruff check
      - run: ruff format --check
      - run: mypy
      - run: lint-imports
      - run: cargo fmt --all --check
      - run: cargo clippy --locked --all-targets -- --deny warnings
      - run: sphinx-build --fail-on-warning docs docs/_build
