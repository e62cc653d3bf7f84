"""A user's `file.py:function`: reading its code, loading it, and calling it."""

from truemark.usercode.calling import call, columns_of, in_thread, left_running
from truemark.usercode.loading import Function, load
from truemark.usercode.reading import code_of

__all__ = ["Function", "call", "code_of", "columns_of", "in_thread", "left_running", "load"]
