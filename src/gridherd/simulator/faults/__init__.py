"""`gridherd simulate --faults`: a small cluster in one process, on a made-up clock, network and disk.

The core, the scheduler, the spool, the links and each host's ledger and lease are the daemons' own code.
What calls them stands in for the daemons' I/O. All chance comes from one seed.

    world      time, chance and the story
    network    connections that delay, repeat, stall and break
    master     the engine's loop, whose commits can fail
    host       an execd and its shepherds
    users      the workload
    trial      one run: the faults, and the calm after them
    witness    what really happened, and the promises that it is held to
    invariants whether the core's indexes agree with each other
"""
