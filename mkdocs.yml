site_name: leanref
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  # The site loads nothing from outside.
  font: false
  features: [navigation.sections, content.code.copy, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
nav:
  - Start: index.md
  - Guides:
      - guides/evaluate.md
      - guides/train.md
      - guides/agent.md
      - guides/ci.md
      - guides/release.md
      - guides/prose.md
      - guides/service.md
  - Reference:
      - reference/verdicts.md
      - reference/datasets.md
      - reference/catalogs.md
      - reference/lint.md
      - reference/environments.md
      - reference/results.md
      - reference/api.md
      - reference/dashboard.md
      - reference/harbor.md
      - reference/graph.md
      - reference/judgment.md
      - reference/glossary.md
  - From the code:
      - generated/commands.md
      - Routes and jobs: generated/http.md
      - generated/python.md
      - generated/settings.md
      - Fields of files: generated/files.md
  - Explanation:
      - explanation/security.md
      - explanation/architecture.md
      - explanation/performance.md
      - explanation/tested.md
