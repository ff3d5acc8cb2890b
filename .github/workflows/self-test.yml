# Only Lean 4.33.0 is tested elsewhere. This runs each engine's self-test on the versions that public benchmarks pin.
name: self-test
on:
  workflow_dispatch:
  push:
    paths: ["sandbox/**", "src/leanref/lean/**"]
  schedule:
    - cron: "0 5 * * 1"
permissions:
  contents: read

jobs:
  self-test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        version: [4.9.0, 4.15.0, 4.24.0, 4.26.0, 4.32.0, 4.33.0]
        engine: [plain]
        include:
          - {version: 4.33.0, engine: fork}
    env:
      TOOLCHAIN: leanprover/lean4:v${{ matrix.version }}
      LEANREF_ENGINE: ${{ matrix.engine }}
      LEANREF_SANDBOX: docker
    steps:
      - uses: actions/checkout@v5
      - run: sudo apt-get update && sudo apt-get install -y elan
      - run: make install
      - run: .venv/bin/leanref setup --official --toolchain "$TOOLCHAIN"
      - name: Have Lake build and describe a project
        run: |
          mkdir -p "$RUNNER_TEMP/project/Lib" && cd "$RUNNER_TEMP/project"
          echo "$TOOLCHAIN" > lean-toolchain
          printf 'name = "lib"\n[[lean_lib]]\nname = "Lib"\n' > lakefile.toml
          echo 'def two := 2' > Lib/A.lean
          printf 'import Lib.A\nexample : two = 2 := rfl\n' > Lib.lean
          "$GITHUB_WORKSPACE/.venv/bin/leanref" check .
