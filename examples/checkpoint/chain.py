#!/usr/bin/env python3
"""`chain.py ROUNDS [STATE]` hashes a hash, over and over. On SIGUSR1 it saves its state to STATE."""

import hashlib
import os
import signal
import sys
from pathlib import Path

rounds, state = int(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None
done, digest, asked = 0, bytes(32), []
signal.signal(signal.SIGUSR1, lambda *_: asked.append(True))

if state:
    # Only a checkpoint that the cluster knows of is whole.
    if int(os.environ["SGE_CKPT_COUNT"]):
        count, text = state.read_text().split()
        done, digest = int(count), bytes.fromhex(text)
    print(f"run {os.environ['RESTARTED']} on {os.environ['HOSTNAME']} goes on from round {done}", flush=True)

while done < rounds:
    done, digest = done + 1, hashlib.sha256(digest).digest()
    if asked and state:
        asked.clear()
        # Renamed into place, so that a kill in the middle leaves the last checkpoint as it was.
        state.with_suffix(".new").write_text(f"{done} {digest.hex()}")
        state.with_suffix(".new").replace(state)
        state.with_suffix(".saved").touch()
print("answer", digest.hex())
