"""Rows of (subject, prediction time, label), and the attrition that led to them."""
