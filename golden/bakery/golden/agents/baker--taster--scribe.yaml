# Written by `rolebox test --update`.
name: Scribe
description: Writes tasting notes into the log
mode: subagent
model: anthropic/claude-sonnet-4-5
color: '#c8843c'
temperature: 0.7
access:
  write: allow
  edit: allow
  bash: deny
  webfetch: deny
functions:
  plan: definitions/built-in/plan.md
  execute: definitions/built-in/execute.md
  loop: definitions/built-in/loop.md
