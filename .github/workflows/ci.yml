name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # The real programs of the tests are Debian 12's.
    container:
      image: debian:12
      options: --init --shm-size 2g
    timeout-minutes: 180
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git make procps
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/gpuwhy-tidy
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: git config --global --add safe.directory "$PWD" && .ci/run
