name: leanref check
description: Check a Lean 4 benchmark catalog in a sandbox, with annotations, a summary and JUnit XML
branding:
  icon: check-circle
  color: blue

inputs:
  command:
    description: check, or ci to lint the catalog and require its reviews too
    default: check
  path:
    description: A catalog, an export, or Lean files and folders; one on each line
    default: catalog
  project:
    description: The Lake project of an export that has no project/ folder
  baseline:
    description: A git ref or an earlier result to compare with; auto for a pull request's base, which is fetched if the checkout lacks it; empty for none
    default: auto
  fail-on-changed-statement:
    description: Whether a statement that is not the baseline's fails the step; tie it to a pull request's label to let an intended change through
    default: "false"
  junit:
    description: Where to write JUnit XML; empty for none
    default: leanref-junit.xml
  sandbox:
    description: auto, docker or bubblewrap
    default: auto
  timeout:
    description: Seconds for each check
  memory:
    description: MiB for each check
  dependencies:
    description: A Lake project whose dependencies, such as Mathlib, are downloaded first
  official:
    description: Whether to use the official build of Lean even without Mathlib, which always gets it
    default: "false"
  build:
    description: Whether dependencies may be compiled even if that takes hours
    default: "false"
  server:
    description: The URL of a leanref service to check on, in place of this runner
  token:
    description: A token of that service, with the upload scope
  cache:
    description: Whether to keep the toolchain and the verdicts between runs
    default: "true"
  python-version:
    description: The Python that runs leanref; the job's own is left alone
    default: "3.12"

# Inputs reach a script only as variables, so none of them can become code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install leanref
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/leanref/venv"
        "$RUNNER_TEMP/leanref/venv/bin/pip" install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"
        cd "$GITHUB_ACTION_PATH"
        driver=$(find lean-toolchain sandbox -type f -exec sha256sum {} + | sort | sha256sum | cut -c1-16)
        echo "prefix=leanref-$RUNNER_ARCH-$driver" >> "$GITHUB_OUTPUT"

    # The installer is elan itself under another name. Kept beside leanref, it changes nothing for later steps.
    - name: Get elan
      if: inputs.server == '' && (inputs.dependencies != '' || inputs.official == 'true')
      shell: bash
      run: |
        if ! command -v elan >/dev/null && [ ! -x "${ELAN_HOME:-$HOME/.elan}/bin/elan" ]; then
          curl -fsSL "https://github.com/leanprover/elan/releases/download/v4.2.3/elan-$(uname -m)-unknown-linux-gnu.tar.gz" |
            tar -xzO elan-init >"$RUNNER_TEMP/leanref/venv/bin/elan"
          chmod +x "$RUNNER_TEMP/leanref/venv/bin/elan"
        fi

    - id: toolchain
      name: Restore the toolchain
      if: inputs.cache == 'true' && inputs.server == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/leanref/cache
        key: ${{ steps.install.outputs.prefix }}-toolchain-${{ inputs.official }}-${{ hashFiles('**/lean-toolchain', '**/lake-manifest.json') }}

    # A cache entry never changes, so each run saves one of its own and starts from the latest.
    - id: results
      name: Restore earlier verdicts
      if: inputs.cache == 'true' && inputs.server == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/leanref/home
        key: ${{ steps.install.outputs.prefix }}-results-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.install.outputs.prefix }}-results-${{ github.job }}-${{ strategy.job-index }}-

    - id: baseline
      name: Find the baseline
      shell: bash
      env:
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_FAIL: ${{ inputs.fail-on-changed-statement }}
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
      run: |
        baseline=$INPUT_BASELINE
        if [ "$baseline" = auto ]; then baseline=$BASE_SHA; fi
        if [ "$INPUT_BASELINE" = auto ] && [ -n "$baseline" ]; then
          read -r path <<< "$INPUT_PATH"
          if [ -d "$path" ]; then cd -- "$path"; elif [ -f "$path" ]; then cd -- "$(dirname -- "$path")"; fi
          # By default a pull request is checked out merged into its base, which is then the first parent.
          if [ "$GITHUB_EVENT_NAME" = pull_request ] && [ "$(git rev-parse HEAD)" = "$GITHUB_SHA" ]; then
            baseline=$(git cat-file commit HEAD | awk '$1 == "parent" && !seen++ { print $2 }')
          else
            baseline=$(git merge-base "$BASE_SHA" HEAD 2>/dev/null || echo "$BASE_SHA")
          fi
          if ! git cat-file -e "$baseline" 2>/dev/null &&
            ! GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --depth=1 origin "$baseline"; then
            message="the pull request's base is not here to compare with; give actions/checkout fetch-depth: 2"
            if [ "$INPUT_FAIL" = true ]; then echo "::error::$message"; exit 2; fi
            echo "::warning::$message"
            baseline=
          fi
        fi
        echo "ref=${baseline%%$'\n'*}" >> "$GITHUB_OUTPUT"

    - id: check
      name: Check
      shell: bash
      env:
        LEANREF_CACHE: ${{ runner.temp }}/leanref/cache
        LEANREF_HOME: ${{ runner.temp }}/leanref/home
        LEANREF_SANDBOX: ${{ inputs.sandbox }}
        LEANREF_SERVER: ${{ inputs.server }}
        LEANREF_TOKEN: ${{ inputs.token }}
        LEANREF_OFFICIAL: ${{ inputs.official }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_FAIL: ${{ inputs.fail-on-changed-statement }}
        BASELINE: ${{ steps.baseline.outputs.ref }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_MEMORY: ${{ inputs.memory }}
        INPUT_DEPENDENCIES: ${{ inputs.dependencies }}
      run: |
        case $INPUT_COMMAND in check | ci) ;; *) echo "::error::the input command is check or ci"; exit 2 ;; esac
        leanref="$RUNNER_TEMP/leanref/venv/bin/leanref"
        PATH="$PATH:$RUNNER_TEMP/leanref/venv/bin"
        arguments=()
        if [ "$INPUT_BUILD" = true ]; then arguments+=(--build); fi
        if [ -n "$INPUT_DEPENDENCIES" ]; then "$leanref" env "${arguments[@]}" -- "$INPUT_DEPENDENCIES"; fi
        arguments=()
        if [ -n "$INPUT_PROJECT" ]; then arguments+=("--project=$INPUT_PROJECT"); fi
        if [ -n "$INPUT_JUNIT" ]; then arguments+=("--junit=$INPUT_JUNIT"); fi
        if [ -n "$INPUT_TIMEOUT" ]; then arguments+=("--timeout=$INPUT_TIMEOUT"); fi
        if [ -n "$INPUT_MEMORY" ]; then arguments+=("--memory=$INPUT_MEMORY"); fi
        if [ -n "$BASELINE" ]; then arguments+=("--baseline=$BASELINE"); fi
        if [ -n "$BASELINE" ] && [ "$INPUT_FAIL" = true ]; then arguments+=(--fail-on-changed-statement); fi
        arguments+=(--)
        while read -r path; do
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<< "$INPUT_PATH"
        status=0
        "$leanref" "$INPUT_COMMAND" "${arguments[@]}" || status=$?
        echo "status=$status" >> "$GITHUB_OUTPUT"
        exit "$status"

    # A failed proof leaves both caches worth keeping. Any other failure may have left them half made.
    - name: Save the toolchain
      if: always() && steps.toolchain.outcome == 'success' && steps.toolchain.outputs.cache-hit != 'true' && (steps.check.outputs.status == '0' || steps.check.outputs.status == '1')
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/leanref/cache
        key: ${{ steps.toolchain.outputs.cache-primary-key }}

    - name: Save the verdicts
      if: always() && steps.results.outcome == 'success' && (steps.check.outputs.status == '0' || steps.check.outputs.status == '1')
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/leanref/home
        key: ${{ steps.results.outputs.cache-primary-key }}
