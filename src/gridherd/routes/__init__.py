"""A route is an execd whose host is another engine.

`host/route.py` has the rules, and this package their I/O.

    daemon         the process, and its loops          engine        what an adapter must do
    deputy         the same in a system cluster        adapters      `slurm` and `htcondor`, by kind
    books          its state, kept in `store`          commands      running an engine's commands
    errand_runner  what it asks of the engine          wrapper       the script that runs on a worker
    watcher        reading the workers' `traces`       wrapper_text  quoting and shortening that
    sent, drafts   for `gridherd route explain`        contact       how a job calls the master
    htcondor_logs  following a pool's event log
"""
