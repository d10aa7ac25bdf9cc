"""The process that starts a job and minds it. Standard library only.

A shepherd minds one job at a time and is then reused. It outlives its execd: before each step
it writes the job's record to its slate, a small file that an execd reads if the shepherd dies.
"""
