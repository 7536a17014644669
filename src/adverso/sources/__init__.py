"""One module a format: records in, events and ledger entries out."""
