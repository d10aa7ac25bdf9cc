"""Moving a proc's files between its owner and its sandbox. Standard library only.

    porter ── HTTP ──▶ master ── socket pair ──▶ courier
    forked by the      copies bytes, and only    the owner's process on the submit side,
    proc's shepherd    for the current attempt   which the master tells what to touch

A transfer is a stream of frames that `sending` makes and `receiving` takes, at whichever ends. Nothing
is put in place before the whole stream has come, so a transfer that is cut off simply starts again.

    both ends    channel, errands, sending, receiving, streams, manifest, urls
    the courier  chores (of grid jobs), placing (uploads), spools (fetching)
"""
