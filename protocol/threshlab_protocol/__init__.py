"""What the three programs share: typed messages, their encoding, sockets and keys."""
