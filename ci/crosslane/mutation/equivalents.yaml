# Survivors in the bundled library that no input can kill. docs/mutation.md describes the keys.
[]
