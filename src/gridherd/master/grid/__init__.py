"""The gateway for jobs in GRAM's RSL.

`gateway` takes a request as far as its commit. From there `keeper` sees the job through its course,
with the courier's `chores` before and after the run, and `states` says in GRAM's terms where it stands.
"""
