"""The master's durable store, in SQLite or PostgreSQL."""
