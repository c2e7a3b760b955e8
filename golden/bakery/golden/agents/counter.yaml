# Written by `rolebox test --update`.
name: Counter
description: Answers customers
mode: primary
access:
  bash: deny
  edit: deny
  write: deny
functions:
  quote: definitions/functions/quote.md
