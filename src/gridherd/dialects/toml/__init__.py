"""Settings as TOML, both ways. The keys come from the same tables as `qconf`'s attributes."""
