"""Typed records and messages.

Text that came from the operating system (arguments, paths, variables, scripts) is decoded with
`surrogateescape`, so bytes that are not UTF-8 survive. Times are seconds since 1970, UTC.
Records are stored by field name: a new field needs a default, and a changed one a migration.

    a job          spec, jobs, tasks, attempts, checkpoints, terms, routing, grid, courses
    its reports    reasons, refusals, privacy, journal, accounting
    the cluster    settings/, hosts, resources, layouts, subordination, membership, tokens, issuers
    messages       invocation (a command), changes (a commit), explanation, plausibility
    condor/        what only HTCondor's clusters have
    api/           what `/v1` takes and answers
    helpers        codec, quantities, patterns, naming, interning
"""
