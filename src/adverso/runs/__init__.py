"""The study file and the run folder."""
