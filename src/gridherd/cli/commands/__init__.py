"""The subcommands of `gridherd`. `cli/catalogue.py` says which module has each."""
