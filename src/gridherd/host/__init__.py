"""A host's state machine. Like the core, it has no clock, socket or disk.

Every host has a `ledger` and a `lease`. The rest is for a `route`:
its `flights`, its `errands` and their `pacing`.
"""
