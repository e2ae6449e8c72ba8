"""The engine: procedure and history in, next value and estimate out. It keeps no state."""
