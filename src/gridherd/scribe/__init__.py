"""The process that appends one user's job events to their logs. It uses the standard library only.

The master commits each event to the spool's outbox as a *posting*, and sends it here. The scribe
notes in its journal where in the log the posting will go, appends it, and answers. A second later
it syncs the log, and only then does the master delete the posting. After a crash of either, all that
is in the outbox is sent again, and the journal says where to look for what had arrived already.
"""
