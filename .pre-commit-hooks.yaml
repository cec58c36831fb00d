- id: claude-memory-check
  name: agent memory
  description: Validates the project's agent memory. Pass --strict to fail on warnings too.
  entry: claude_memory check
  language: python
  language_version: python3.14
  pass_filenames: false
  always_run: true
- id: claude-memory-private-scan
  name: private text
  description: Stops a commit that repeats text from your private memory.
  entry: claude_memory private scan --staged
  language: python
  language_version: python3.14
  pass_filenames: false
  always_run: true
