"""Widgets show what they are given, and post typed messages."""
