# Written by `rolebox test --update`.
name: Mixer
description: Scales a recipe to the day's order
mode: subagent
model: anthropic/claude-sonnet-4-5
color: '#c8843c'
temperature: 0.3
access:
  bash:
    '*': ask
    git status*: allow
  webfetch: deny
functions:
  plan: definitions/built-in/plan.md
  execute: definitions/built-in/execute.md
  loop: definitions/built-in/loop.md
