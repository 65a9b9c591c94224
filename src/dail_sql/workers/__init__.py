"""Child processes that run SQLite and DuckDB queries, so that time and memory limits always hold.

Neither engine can interrupt one function call or account for all of its memory, but a process
can be killed. A worker imports only this package, `errors` and `limits`, to start quickly.
"""
