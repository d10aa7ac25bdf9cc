"""Typed records and messages.

Text that came from the operating system (arguments, paths, variables, scripts) is decoded with
`surrogateescape`, so bytes that are not UTF-8 survive. Times are seconds since 1970, UTC.
Records are stored by field name: a new field needs a default, and a changed one a migration.
"""
