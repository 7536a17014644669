"""Kind `labelled`: the user's own labels on any store."""
