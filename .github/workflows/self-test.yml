# The other tests run only on Lean 4.33.0. This runs each engine on the versions that public benchmarks pin.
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
        version: [4.9.0, 4.15.0, 4.24.0, 4.26.0, 4.27.0, 4.32.0, 4.33.0]
        engine: [plain]
        include:
          - {version: 4.15.0, engine: auto}  # The fork driver does not build there, and has to give way.
          - {version: 4.27.0, engine: fork}
          - {version: 4.33.0, engine: fork}
    env:
      TOOLCHAIN: leanprover/lean4:v${{ matrix.version }}
      LEANREF_ENGINE: ${{ matrix.engine }}
      LEANREF_SANDBOX: docker
    steps:
      - uses: actions/checkout@v5
      - run: sudo apt-get update && sudo apt-get install -y elan
      - run: make install && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - run: leanref setup --official --toolchain "$TOOLCHAIN"
      # The dependency has a lakefile.lean, since some versions of Lake compile that into the dependency's folder.
      - name: Write a project with a dependency
        run: |
          mkdir -p "$RUNNER_TEMP/dep/Dep" "$RUNNER_TEMP/project/Lib" && cd "$RUNNER_TEMP"
          printf 'import Lake\nopen Lake DSL\npackage dep\nlean_lib Dep\n' > dep/lakefile.lean
          echo 'def one := 1' > dep/Dep.lean
          echo 'def three := 3' > dep/Dep/Later.lean
          cd project
          echo "$TOOLCHAIN" > lean-toolchain
          printf 'name = "lib"\n[[require]]\nname = "dep"\npath = "../dep"\n[[lean_lib]]\nname = "Lib"\n' > lakefile.toml
          cat > lake-manifest.json <<'END'
          {"version": "1.0.0", "name": "lib", "lakeDir": ".lake", "packagesDir": ".lake/packages", "packages": [
            {"type": "path", "name": "dep", "dir": "../dep", "inherited": false,
             "configFile": "lakefile.lean", "manifestFile": "lake-manifest.json"}]}
          END
          printf 'import Dep\ndef two := one + one\n' > Lib/A.lean
          printf 'import Lib.A\nexample : two = 2 := rfl\n' > Lib.lean
      - name: Prepare the dependency, and check the project
        working-directory: ${{ runner.temp }}/project
        run: leanref env . && leanref check .
      - name: Add a module to a named environment, and check a loose file in it
        working-directory: ${{ runner.temp }}
        run: |
          leanref env project --name small --import Dep.Later
          mkdir loose && printf 'import Dep.Later\nexample : three = 3 := rfl\n' > loose/Proof.lean
          leanref check loose/Proof.lean --environment small
