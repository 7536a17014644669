"""The event schema, the sharded store, its vocabulary and the gate on time."""
