"""The two servers: the viewer for people, and the gate's service for programs."""
