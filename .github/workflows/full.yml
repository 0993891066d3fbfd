name: Full tests

# Each part of `scripts/test --full` gets a machine of its own.
on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      parts: ${{ steps.list.outputs.parts }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: echo "parts=$(scripts/test --list | jq --raw-input . | jq --slurp --compact-output .)" >>"$GITHUB_OUTPUT"

  test:
    needs: list
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # The packages part enters other systems with chroot, and several parts unshare the network.
      options: --privileged
    # This allows 40 minutes for the part, and 20 for installing and building on an empty machine.
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        part: ${{ fromJSON(needs.list.outputs.parts) }}
    env:
      CCACHE_DIR: /root/.cache/ccache
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3
      - uses: actions/checkout@v4
      # Debian 12's Go is too old to fetch the release that Beam needs.
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - uses: actions/cache/restore@v4
        with:
          path: |
            /root/.cache/ccache
            /root/.m2/repository
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: scripts/test ${{ matrix.part }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: reports-${{ matrix.part }}
          path: |
            **/target/surefire-reports
            build/*.log
