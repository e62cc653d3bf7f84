"""`truemark serve`: the gate over HTTP."""

from truemark.web.service.workers import Service

__all__ = ["Service"]
