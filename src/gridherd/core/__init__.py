"""The master's state machine. It has no clock, socket or disk.

Each `on_<event>` function takes the state, the event and its time, and either raises `Refused`
having changed nothing, or leaves the state consistent. What it changed, and what hosts must be
told, collects in `State.changes`. The caller commits those records and only then acts.

A job's way is `admission`, `jobs`, `dispatch`, `attempts`, `endings` and `fates`. They share `state`,
which `restore` rebuilds from the spool.

    at admission      requests, queue_quota, grid_users, transactions
    what people do    control, altering, moving, cleaning
    kinds of job      condor/, parts (of parallel jobs), routed, advance (reservations)
    hosts             links, hosts, leases, suspension, membership, host_lists
    the site's rules  site, site_ads, site_alarms, site_limits, site_software
    settings          configuring, roles
    timing            alarms
    for reports       why, foresight, privacy
"""
