"""Programs that do a feature's job with other tools. Each is timed as a whole command."""
