# Written by `rolebox test --update`.
name: Taster
description: Judges a recipe, and says PASS or what to change
mode: subagent
model: anthropic/claude-sonnet-4-5
color: '#c8843c'
temperature: 0.7
access:
  bash:
    '*': ask
    git status*: allow
  webfetch: deny
  write: deny
  edit: deny
functions:
  plan: definitions/built-in/plan.md
