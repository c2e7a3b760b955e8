name: Counter
description: Answers customers
prompt_file: prompt.md.j2
permission: {deny: [bash, edit, write]}
skills: food-safety
functions: quote
disable_functions: plan, execute, loop
