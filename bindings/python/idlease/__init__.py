"""Unique IDs that are safe to use as primary keys, from the local idlease agent.

>>> orders = idlease.Sequence("orders")
>>> orders.next()
1001
"""

from idlease._error import Code, Error
from idlease._sequence import Draw, Sequence
from idlease._source import IdSource

__all__ = ["Code", "Draw", "Error", "IdSource", "Sequence"]
