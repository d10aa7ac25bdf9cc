"""HTCondor's text, both ways. Its quirks stay here."""
