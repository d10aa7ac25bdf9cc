"""The commands. They read the user's files, call the master, and print.

`thin` is `qsub`, `condor_q` and the like. Only when it needs them does it import `autostart`, `afar`,
`editor`, `session` and `spooling`. `condor_wait` and `dagman/` parse their own arguments,
and read logs through `following`.

`main` is `gridherd`, which `shells` completes. Its `menu` lists the `catalogue`, and imports one of
`commands/`. Those share `common`, and start daemons through `setup/`.
"""
