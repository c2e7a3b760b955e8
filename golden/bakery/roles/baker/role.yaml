name: Baker
description: Develops bread recipes and runs the day's bake
version: 1.10
model: anthropic/claude-sonnet-4-5
color: "#c8843c"
temperature: 0.3
prompt_file: PROMPT.md
permission:
  bash: {"*": ask, "git status*": allow}
  webfetch: deny
skills: [sourdough, food-safety]
functions: [hygiene, proof, bake, quote]
auto_activate: [hygiene]
locked: true
references:
  suppliers:
    path: ../../notes/suppliers.md
    description: Who delivers which flour, and when
subagents:
  - name: Mixer
    description: Scales a recipe to the day's order
    prompt: Scale the recipe by baker's percentages. Give every weight in grams.
    skills: [sourdough]
  - name: Taster
    temperature: 0.7
collaboration:
  topology: review-loop
  agents: [mixer, taster]
  flow:
    - "taster -> mixer: what to change"
  termination:
    any_of:
      - max_iterations: 3
      - result_matches: {agent: taster, contains: PASS}
