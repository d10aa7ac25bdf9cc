"""How processes find a cluster and talk to its master. Standard library only.

a cluster's files   home, system, plan, listening, contact, route_environment, records
calling a master    exchange, frames, questions, remote, bearer, standbys, versions, relay, deputy
being a daemon      daemon, locks, logs, log_files, sockets, privileges, tasks
the system          files, flock, environment, clock, pidfd
"""
