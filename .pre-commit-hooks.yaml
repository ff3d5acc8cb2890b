- id: leanref-check
  name: leanref check
  description: Check a Lean 4 benchmark catalog in a sandbox
  language: python
  entry: leanref check
  args: [catalog]
  # One edit can break a reference in another file, and the verdict cache already skips the rest.
  pass_filenames: false
  # A commit that only deletes files matches no pattern, and can break a reference too.
  always_run: true
  require_serial: true
