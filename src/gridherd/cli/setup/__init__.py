"""Setting a machine up, and starting its daemons.

daemons    which there are; up and down     installing   a system cluster's home
processes  starting and stopping one        addresses    where its master is called
systemd    their units                      master_link  whether this machine reaches it
sge_root   `$SGE_ROOT` and its commands     spools       SQLite or PostgreSQL
listen     the options of `up --listen`     routing      `up --on`
"""
