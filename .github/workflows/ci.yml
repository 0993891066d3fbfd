name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    # The scripts install the rest.
    container: debian:12
    timeout-minutes: 60
    env:
      CCACHE_DIR: /root/.cache/ccache
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            /root/.cache/ccache
            /root/.m2/repository
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: scripts/test
      - run: scripts/build
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/packages
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: reports
          path: |
            **/target/surefire-reports
            build/screenshots
            build/*.log
