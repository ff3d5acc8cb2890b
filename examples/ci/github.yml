# Save as .github/workflows/leanref.yml. Replace OWNER/leanref@COMMIT with your copy of leanref.
name: leanref

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: leanref-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 2 # A pull request is compared with its base.
      - uses: OWNER/leanref@COMMIT
        with:
          path: catalog
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: leanref-junit
          path: leanref-junit.xml
