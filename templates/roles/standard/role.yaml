name: {NAME}
description: {DESCRIPTION}
prompt_file: PROMPT.md
skills: [checklist]
functions: [review] # a message that starts with |review| turns it on
permission:
  bash: ask
