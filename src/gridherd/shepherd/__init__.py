"""The process that starts a job and minds it. Standard library only.

A shepherd minds one job at a time and is then reused. It outlives its execd: before each step
it writes the job's record to its slate, a small file that an execd reads if the shepherd dies.

    main       its loop                        proc         HTCondor's way to stop a job
    protocol   orders and records              sandboxed    its transfers, run by `porters`
    job        one job's steps                 checkpoints  saving and migrating
    spawn      starting one, or `confined`     limits       time, `memory` and the lease
    processes  finding and ending them all     keeper       its parent in a system cluster
    scratch    its private directories
"""
