"""Users' files, which the master touches only through processes of those users. `summoning` starts them.

couriers   those that copy files             scribes     those that write event logs
transfers  a running proc's sandbox          event_logs  the outbox that feeds them
spooling   `condor_submit -spool`
stores     procs' directories in the spool
"""
