"""What the core does only for HTCondor's clusters, whose procs have ads.

ads         asking many procs one question       procs          their records, and their logs' events
completion  defaults for a new cluster's ads     proc_attempts  a proc's start, and its ways of ending
implied     the requirements that those imply    verdicts       what its own expressions say
nt_domain   the attribute that Windows needs     policy         carrying that out
clusters    admitting a cluster                  queue_control  hold, release, remove and edit
lots        ready procs that ask for the same    orders         the same for a caller's selection
offering    telling the scheduler of them        local          procs that take no slot
"""
