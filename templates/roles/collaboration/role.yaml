name: {NAME}
description: {DESCRIPTION}
prompt: |
  Brief the writer, pass each draft to the reviewer, and give the user the draft that passes.
subagents:
  - name: Writer
    description: Writes a draft, and revises it after a review
    prompt: Write the draft you were asked for. When you are given a review, answer each point of it.
  - name: Reviewer
    description: Judges a draft against its brief
    prompt: Compare the draft with the brief. Reply APPROVED, or list what must change.
collaboration:
  topology: review-loop
  agents: [writer, reviewer]
  max_iterations: 3
  termination:
    any_of:
      - result_matches: {agent: reviewer, contains: APPROVED}
