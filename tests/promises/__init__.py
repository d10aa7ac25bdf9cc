"""What a release promises to keep working: its public names, and all that it has stored."""
