"""The master daemon: the core, its spool, the links to hosts, and the API.

`__main__` starts it. A request passes `access/`, and `app` routes it to a handler, which changes the core's
state and awaits the `engine`'s commit.

    commands/    `qsub`, `condor_q` and the rest       hosts       an execd's link
    remote/      `/v1`: its table, and what it changes newcomers   letting new hosts in
    reports/     what `/v1` tells of jobs and hosts    system/     the hosts' port, and joining
    soap/        `/soap`                               routes/     the processes of routes
    grid/        the gateway for RSL                   deputies/   users' files and event logs
    timeline/    the plan, for the dashboard           issuers/    the signers of grid tokens
    usage/       accounting                            claim       one master for each home
    monitoring/  metrics, health and the log           office      a master's right to act
    doctor/      `gridherd doctor`                     standby     the election on PostgreSQL
    submission   accepting a job                       history     reading past attempts
    clusters     the same for HTCondor's               retention   forgetting them
    dags         the route for DAGs' managers          snapshots   a copy of the spool
    sessions     joining `qrsh` to its job             turns       fair shares of the loop
    mail         mail about jobs                       bodies      JSON in and out
"""
