"""The loopback model endpoint that every agent is aimed at."""
