"""The daemon on an execution host: it hands the master's launches to shepherds, and reports back."""
