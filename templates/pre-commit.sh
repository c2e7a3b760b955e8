# rolebox begin {name}
# Runs `check --staged`, then `test --staged` and `build --check --staged` if golden files or outputs are in git.
if {guard}; then
  "$(command -v rolebox || printf %s {program})" -C {root} hook run || exit 1
fi
# rolebox end
