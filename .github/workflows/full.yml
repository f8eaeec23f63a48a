name: full

on:
  schedule:
    - cron: "17 2 * * 0"
  workflow_dispatch:

permissions: {}

concurrency:
  group: full

jobs:
  # crosslane's own slow tests. Those that need root for a Docker engine of their own are skipped.
  part:
    name: part ${{ matrix.part }}
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        part: [1/6, 2/6, 3/6, 4/6, 5/6, 6/6]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # some tests run the releases
          persist-credentials: false
      - name: Allow the sandbox, and install what the tests need
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo apt-get update -qq
          sudo apt-get install -qq gdb openssh-server
      - name: Run the tests
        env:
          PART: ${{ matrix.part }}
        run: ./nox -s full -- --part "$PART"
