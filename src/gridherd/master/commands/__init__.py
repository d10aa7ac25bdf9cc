"""The thin commands, as the master runs them: parse through a dialect, ask the core, and word the answer.

`serve` is the route, and hands each command a `call`. Most have a module of their name:

    control       qdel, qhold and qrls             condor_control      condor_hold, condor_rm and the like
    reservations  qrsub, qrstat and qrdel          condor_selection    the procs that a command line names
    submitting    those that submit a job          condor_listing      long answers, sent as they are made
    verifying     their `-w`                       spooling_from_afar  `-spool` with a token
    selection     jobs and queues by name          rights              who may run which
    queue_choice  `-q`, `-l` and the like
"""
