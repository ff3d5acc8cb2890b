"""Rewrites docs/generated."""

from reference.pages import FOLDER, generated_pages

for name, text in generated_pages().items():
    (FOLDER / name).write_text(text, encoding="utf-8")
