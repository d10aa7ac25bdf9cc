"""Grid Engine's commands, run in the master: parse through the dialect, ask the core, and word the answer."""
