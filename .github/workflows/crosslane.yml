name: crosslane

on:
  pull_request:
  merge_group:
  push: # only what is cached on the base branch serves pull requests and merge queues
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: crosslane-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # The library's changed lines. The audits run on every event too, since crosslane itself changes.
  review:
    name: review
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # for the merge base, and for every commit of a pull request
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/`
        with:
          stage: review
          kernels: "native"

  plan:
    name: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      jobs: ${{ steps.plan.outputs.jobs }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - id: plan
        uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/`
        with:
          stage: plan
          shards: 1
          targets: "*"

  audit:
    name: ${{ matrix.target }} ${{ matrix.shard }}
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # the comparison needs the merge base
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/`
        with:
          targets: ${{ matrix.target }}
          shard: ${{ matrix.shard }}
          kernels: "native"
          compare: "true"

  # It fails if any job failed or left no results.
  report:
    name: report
    needs: [plan, audit]
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/`
        with:
          stage: merge
          needs: ${{ toJSON(needs) }}
