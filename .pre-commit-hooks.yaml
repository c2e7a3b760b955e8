- id: rolebox-check
  name: rolebox check
  description: Report every problem in roles, skills, functions and workspaces.
  entry: rolebox check
  language: rust
  pass_filenames: false
  always_run: true
- id: rolebox-test
  name: rolebox test
  description: Compare prompts, settings and scenarios with their golden files.
  entry: rolebox test
  language: rust
  pass_filenames: false
  always_run: true
- id: rolebox-build-check
  name: rolebox build --check
  description: Fail if the committed outputs are out of date.
  entry: rolebox build --check
  language: rust
  pass_filenames: false
  always_run: true
