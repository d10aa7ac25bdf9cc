"""The master's durable store, in SQLite or PostgreSQL.

`store` is the way in, and `batch` turns the core's changes into its statements.

    the tables      schema, text
    the databases   database (what both offer), sqlite, wal, ballast, postgres, election, location
    the history     accounting (`qacct`), ended (`condor_history`), usage, past_runs, retention
    other records   journal, outbox, courses, tokens, authority
    copies          backup, restoring
"""
