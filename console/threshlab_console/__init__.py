"""The console: subjects, experiments, synthesis, sessions and the data."""
