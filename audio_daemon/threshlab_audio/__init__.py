"""The audio daemon: one booth's sound card, calibration, limits, keypad and screen."""
