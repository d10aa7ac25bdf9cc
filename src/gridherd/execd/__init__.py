"""The daemon on an execution host: it hands the master's launches to shepherds, and reports back.

A launch goes from `daemon` through `launcher` and `pool` to a `shepherd`, whose `records` come back.

    assignment  an attempt, as the execd watches it    accounts     the owners of jobs
    watch       the rounds that enforce its limits     deputies     users' processes for the master
    charge      the file that holds those limits       vouching     users' calls to the master
    custody     the execd's hold on its processes      starter      the job's end of `qrsh`
    cgroups     the kernel's help with that            facts        what the machine has
    master_log  rotating the master's log              remembering  what the next execd must know
"""
