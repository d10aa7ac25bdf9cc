"""`/soap`: BirdBath's operations, put in terms of those in `remote`.

routes  the paths                                   submitting   transactions and new jobs
serve   each operation's function and scopes        control      hold, release and remove
call    who calls, and in which transaction         queries      ads and versions
plans   what a transaction has gathered             spool        a job's files
"""
