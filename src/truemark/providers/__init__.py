"""Calling targets and judges: one attempt per kind of target, and deadlines and flow control for all."""

from truemark.providers.caller import Caller, Limits, Streak
from truemark.providers.prices import price
from truemark.providers.secrets import Redactor
from truemark.providers.spec import TargetSpec
from truemark.providers.speech import TRANSCRIPT
from truemark.providers.switchboard import Switchboard

__all__ = [
    "TRANSCRIPT",
    "Caller",
    "Limits",
    "Redactor",
    "Streak",
    "Switchboard",
    "TargetSpec",
    "price",
]
