"""The command `screen`: suspected reactions, with no study, labels or model."""
