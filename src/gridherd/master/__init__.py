"""The master daemon: the core, its spool, the links to hosts, and the API."""
