"""Synthetic hospitals whose truth is known."""
