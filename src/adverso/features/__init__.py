"""Cohort rows in, model inputs out."""
