"""A host's state machine. Like the core, it has no clock, socket or disk."""
