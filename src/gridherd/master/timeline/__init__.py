"""`/v1/timeline`: the history and the scheduler's plan, in an answer whose size does not grow with them.

It tells only what `model.privacy` makes public, so it is the same for every caller.

    handler   gathers it, in steps       plan     the jobs that wait, and what for
    rows      hosts, grouped to fit      chart    bars, and sums for what is too small for one
    window    a time that suits the plan
"""
