"""From a git repository to a faster branch.

`preparation` copies the working tree into the run (`snapshot`), and writes a `recipe` beside
it. `format` reads the two as a problem, `preflight` tries that before anything is spent,
`verifier` scores each candidate, and `export` gives one back.
"""
