"""One module for each suite, found by its file's name.

A suite's docstring is its heading. `prepare(bench)` makes what it needs, untimed, and `run(bench)`
yields its rows of the report.
"""
