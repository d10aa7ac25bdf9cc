"""Which waiting tasks start, where, and why the others do not.

Whatever can block a start is a *pool*: a queue's slots, a host's memory, a licence, a quota, the
use of a whole host. `timeline` knows how much of each pool is taken, and until when. A request is
compiled to a `shape`, and `fit.place` lays a shape out on a vector of free amounts. Starting now,
reserving for later and explaining a wait all call it, each with the vector for another time.

    catalog    the settings as queue instances and pools       line        waiting jobs, in cohorts
    demand     a request as amounts and conditions             planner     one pass over the line
    quotas     quota rules as pools                            reserving   dates for those that wait
    outlook    the timeline with reservations laid over it     explain     reasons
    bookings   what running attempts hold                      fair_share  decaying usage
    needs      the pools that an amount is taken from          advance     reservations with fixed dates
    matching   requirements and rank on the hosts' ads         routing     a request in another engine's terms
"""
