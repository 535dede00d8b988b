"""The client of Tunebank, which shares GPU-kernel autotune results.

Importing it starts nothing, and does not import gRPC.
"""

from tunebank._client import Client
from tunebank._errors import TunebankError
from tunebank._model import Answer, Candidate, Measurement, Selector
from tunebank._settings import Settings

__all__ = ["Answer", "Candidate", "Client", "Measurement", "Selector", "Settings", "TunebankError"]
