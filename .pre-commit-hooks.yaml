- id: rerunner
  name: rerunner check
  description: Checks a coding agent's context for faults that this commit introduces.
  entry: rerunner check --staged
  language: python
  # A commit can break the context by moving any file.
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
