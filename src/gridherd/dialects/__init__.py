"""Other systems' command lines, files and reports, as pure conversions of text."""
