"""Generators of input. Each module's `write` fills a folder, given its size."""
