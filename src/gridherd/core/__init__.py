"""The master's state machine. It has no clock, socket or disk.

Each `on_<event>` function takes the state, the event and its time, and either raises `Refused`
having changed nothing, or leaves the state consistent. What it changed, and what hosts must be
told, collects in `State.changes`. The caller commits those records and only then acts.
"""
