"""A route is an execd whose host is another engine."""
