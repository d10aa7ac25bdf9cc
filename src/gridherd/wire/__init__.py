"""How processes find a cluster and talk to its master. Standard library only."""
