"""The client of Tunebank, which shares GPU-kernel autotune results.

Importing it starts nothing, and does not import gRPC.
"""

from tunebank._admin import Admin
from tunebank._client import Client
from tunebank._errors import TunebankError
from tunebank._model import Answer, Candidate, Filter, Measurement, Selector
from tunebank._settings import Settings

__all__ = [
    "Admin",
    "Answer",
    "Candidate",
    "Client",
    "Filter",
    "Measurement",
    "Selector",
    "Settings",
    "TunebankError",
]
