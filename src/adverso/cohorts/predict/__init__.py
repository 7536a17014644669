"""Kind `predict`: who will have the event after this drug?"""
