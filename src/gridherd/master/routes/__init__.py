"""The master's side of routes to Slurm and HTCondor. `gridherd.routes` is the other.

personal  one process for each route            restarts    the pauses between a process's starts
shared    a system cluster's stand-in for it    explaining  `gridherd route explain`
users     and its process for each user         keeping     following the settings
"""
