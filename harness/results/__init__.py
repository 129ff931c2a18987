"""Stores a run's results and reads them back.

The `journal` holds everything. `leaderboard` and `final` build tables from it, `verdict` and
`summary` put those into words, `run` offers all of that as `Run`, and `folder` writes the files.
"""
