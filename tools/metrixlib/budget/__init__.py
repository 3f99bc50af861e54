# INSTRUCTOR ONLY
"""Counts how much a student has to read. docs/budget.md gives the method."""
