"""What a route writes to a real HTCondor pool, and how it reads the answers."""
