"""HTCondor's view of jobs and hosts.

ads       a cluster's ads, as stored       job_ad           any task as an ad
columns   working on them by attribute     job_attributes   those that come from gridherd's records
procs     what has happened to a proc      host_ad          a host as an ad
events    what its event log is told       matching         what an ad asks of the scheduler
dags      a DAG manager's messages         match_macros     `$$(Name)`
rounding  of sizes                         implied_clauses  what admission adds to requirements
"""
