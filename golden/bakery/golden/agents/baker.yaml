# Written by `rolebox test --update`.
name: Baker
description: Develops bread recipes and runs the day's bake
mode: primary
model: anthropic/claude-sonnet-4-5
color: '#c8843c'
temperature: 0.3
access:
  bash:
    '*': ask
    git status*: allow
  webfetch: deny
automatic:
- hygiene
locked:
- hygiene
functions:
  plan: definitions/built-in/plan.md
  execute: definitions/built-in/execute.md
  loop: definitions/built-in/loop.md
  hygiene: definitions/roles/baker/functions/hygiene.md
  proof: definitions/roles/baker/functions/proof.md
  bake: definitions/roles/baker/functions/bake.md
  quote: definitions/functions/quote.md
