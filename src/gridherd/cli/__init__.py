"""The commands. They read the user's files, call the master, and print."""
