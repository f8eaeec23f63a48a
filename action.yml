name: crosslane
description: Test a ggml tree's quantized SIMD kernels on x86, Arm and RISC-V CPUs under QEMU

inputs:
  stage:
    description: "`review` judges a change, `audit` tests the tree, `plan` lists the jobs of a matrix, and `merge` joins their reports"
    default: audit
  ggml:
    description: The ggml, llama.cpp or whisper.cpp tree in the checkout
    default: .
  kernels:
    description: A copy of crosslane's kernel library, to test instead of a ggml tree
    default: ""
  functions:
    description: A functions file, to test your own SIMD functions instead of a ggml tree
    default: ""
  tests-from:
    description: For a tree without tests/test-backend-ops.cpp, a checkout of ggml or llama.cpp to borrow its graphs from
    default: ""
  targets:
    description: Names or globs, with spaces between them; empty for the default targets, or those that a review chooses
    default: ""
  matrix:
    description: The matrix file; empty for ./matrix.yaml, or else the bundled one
    default: ""
  compiler:
    description: gcc or clang
    default: gcc
  engine:
    description: rootfs, docker or host; `auto` is rootfs, or docker where no sandbox can be made
    default: auto
  select:
    description: The cases to run, as for -k
    default: ""
  seed:
    description: The seed of the inputs
    default: "0"
  shard:
    description: The part of the cases that this job runs, as I/N
    default: 1/1
  shards:
    description: For `plan`, the number of jobs for each target
    default: "1"
  baseline:
    description: Fail only on what is new since `merge-base`, a revision, or a results.json. A review takes the merge base by default
    default: ""
  accept-lost-coverage:
    description: With `baseline`, `compare` or a review, `true` passes although less is tested than before
    default: "false"
  compare:
    description: "`true` also runs `crosslane compare` against the merge base"
    default: "false"
  workloads:
    description: With `compare`, the workloads to measure, as for its -k
    default: ""
  fail-over:
    description: With `compare`, fail if an instruction count grows by more than this percentage
    default: ""
  fail-incomplete:
    description: For `review`, `false` only warns of changed code that was not tested
    default: "true"
  mutants:
    description: For `review`, how many faults to plant in the changed lines
    default: ""
  name:
    description: The start of the artifacts' names; give each audit in one workflow its own
    default: crosslane
  needs:
    description: For `merge`, the workflow's `needs` context, passed through toJSON
    default: ""

outputs:
  jobs:
    description: From `plan`, a JSON array of objects with `target` and `shard`
    value: ${{ steps.run.outputs.jobs }}
  verdict:
    description: From `review`, `pass`, `fail` or `incomplete`; empty if the event has no merge base
    value: ${{ steps.run.outputs.verdict }}
  report:
    description: The folder with the report
    value: ${{ steps.prepare.outputs.out }}

runs:
  using: composite
  steps:
    # It has builds for Ubuntu only. Elsewhere the next step takes the machine's own Python.
    - id: python
      continue-on-error: true
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.12"
        update-environment: false

    # The checkout may be a stranger's, so no Python here has it on its path.
    - id: install
      name: Install crosslane
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONHOME: ""
        PYTHONPATH: ""
      run: |
        cd "$RUNNER_TEMP"
        make_venv() {
          "$1" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' &&
            "$1" -I -m venv --clear crosslane-venv
        }
        # That Python finds libpython by itself only in /opt/hostedtoolcache.
        libraries="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        if [ -n "$PYTHON" ] && LD_LIBRARY_PATH="$libraries" make_venv "$PYTHON"; then
          export LD_LIBRARY_PATH="$libraries"
        elif ! make_venv python3; then
          echo "::error title=crosslane::No Python starts here. Install python3 (3.11 or later) and python3-venv."
          exit 3
        fi
        crosslane-venv/bin/python -I -m pip install --quiet "$GITHUB_ACTION_PATH" || exit 3
        echo "library-path=${LD_LIBRARY_PATH:-}" >> "$GITHUB_OUTPUT"

    - id: prepare
      name: Prepare the job
      shell: bash
      env:
        CROSSLANE_INPUTS: ${{ toJSON(inputs) }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.library-path }}
        PYTHONHOME: ""
        PYTHONPATH: ""
        PYTHONSAFEPATH: "1"
      run: |
        "$RUNNER_TEMP/crosslane-venv/bin/python" -P -m crosslane.github prepare

    - id: toolchain
      if: steps.prepare.outputs.toolchain-key
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.toolchain-paths }}
        key: ${{ steps.prepare.outputs.toolchain-key }}
        restore-keys: ${{ steps.prepare.outputs.toolchain-prefixes }}

    - id: builds
      if: steps.prepare.outputs.builds-key
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.builds-path }}
        key: ${{ steps.prepare.outputs.builds-key }}
        restore-keys: ${{ steps.prepare.outputs.builds-prefix }}

    - if: inputs.stage == 'merge'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.name }}-part-*
        path: ${{ steps.prepare.outputs.parts }}

    - id: run
      name: Run crosslane
      shell: bash
      env:
        CROSSLANE_INPUTS: ${{ toJSON(inputs) }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.library-path }}
        PYTHONHOME: ""
        PYTHONPATH: ""
        PYTHONSAFEPATH: "1"
      run: |
        "$RUNNER_TEMP/crosslane-venv/bin/python" -P -m crosslane.github run

    - if: always() && inputs.stage != 'plan' && steps.prepare.outputs.out
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.prepare.outputs.artifact }}
        path: ${{ steps.prepare.outputs.out }}
        if-no-files-found: ignore # a review without a merge base has no report
        overwrite: true # a job that is run again replaces its earlier report

    # actions/cache alone saves nothing when a job fails, which is when the next run comes soonest.
    - if: always() && steps.run.outputs.save == 'true' && steps.prepare.outputs.builds-key && steps.toolchain.outputs.cache-matched-key != steps.run.outputs.toolchain-key
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.toolchain-paths }}
        key: ${{ steps.run.outputs.toolchain-key }}

    - if: always() && steps.run.outputs.save == 'true' && steps.prepare.outputs.builds-key && steps.builds.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.builds-path }}
        key: ${{ steps.prepare.outputs.builds-key }}
