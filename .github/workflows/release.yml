# Tests and builds each platform on its own system. A tag that starts with `v` also drafts a release with the results.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: win32-x64, runner: windows-2025 }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - name: Test
        run: |
          cargo test --locked --package batonlog-cli --lib
          cargo test --locked --package batonlog-cli --test integration platform::
      - name: Test under faults
        if: runner.os == 'Linux'
        run: "cargo test --locked --package batonlog-cli --test integration -- ledger:: faults:: zoo:: --skip postgres::"
      - name: Check the licence notices
        if: matrix.platform == 'linux-x64'
        run: scripts/notices --check
      - name: Build
        run: scripts/dist "$PLATFORM"
      - name: Install and run what was built
        run: |
          cp -r target/dist "$RUNNER_TEMP/install"
          cd "$RUNNER_TEMP/install"
          npm init --yes
          npm install --no-audit ./npm/*.tgz
          echo '{"op": "start", "task": "P"}' | npx --offline batonlog host --ledger ledger
          node --eval 'require("batonlog").open("ledger").then((ledger) => ledger.task({ task: "P" }))'
          python -m pip install --no-index "$PLATFORM"/*.whl
          python -c 'import batonlog; batonlog.open("ledger").task("P")'
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: target/dist/${{ matrix.platform }}

  pack:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - uses: actions/download-artifact@v8
        with:
          path: target/dist
      - name: Pack
        run: |
          (cd node && npm ci --no-audit && npm run dist)
          mkdir release
          cp target/dist/npm/*.tgz target/dist/*/*.whl release/
          for command in target/dist/*/batonlog target/dist/*/batonlog.exe; do
            zip --junk-paths "release/batonlog-$(basename "$(dirname "$command")").zip" "$command" LICENSE-* cli/LICENSE-THIRD-PARTY
          done
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: release
      - name: Draft the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes release/*
