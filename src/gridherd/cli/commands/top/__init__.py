"""`gridherd top`. `choices` follows the keys, `feed` asks the master, `screens` lays out, `main` draws."""
