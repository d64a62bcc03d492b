"""The async client for Offhours, and the body of its NPC protocol."""

from offhours_client.client import Offhours
from offhours_client.errors import ApiError, NpcError, OffhoursError, UnreachableError

__all__ = ["ApiError", "NpcError", "Offhours", "OffhoursError", "UnreachableError"]
