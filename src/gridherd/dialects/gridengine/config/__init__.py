"""The text of `qconf`'s objects, both ways."""
