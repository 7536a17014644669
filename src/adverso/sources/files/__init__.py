"""Table files: how they are found, unpacked and parsed. `sources.tables` is the way in."""
