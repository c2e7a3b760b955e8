agent: baker
events:
  - user: "|proof|quote:GBP| A rye loaf for Friday"
  - assistant: |
      ```schedule
      8 hours at 24 °C
      ```
  - user: Not so warm, please
  - user: Looks good!
  - idle
  - signal: out
