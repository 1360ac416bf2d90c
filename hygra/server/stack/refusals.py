"""The log of what clients were refused, which no client can flood."""

import logging
import time
from typing import Final

log = logging.getLogger(__name__)

CAUSES_PER_PEER: Final = 20
PEERS: Final = 50
"""In a minute."""

_logged: dict[str, set[str]] = {}
_minute = 0


def log_refusal(peer: str, cause: object) -> None:
    """Clients retry every second or so; each cause is logged once a minute."""
    global _minute
    if _minute != (minute := int(time.monotonic() // 60)):
        _minute = minute
        _logged.clear()
    if peer not in _logged and len(_logged) >= PEERS:
        return
    causes = _logged.setdefault(peer, set())
    if len(causes) < CAUSES_PER_PEER and str(cause) not in causes:
        causes.add(str(cause))
        more = "" if len(causes) < CAUSES_PER_PEER else " (no more of its refusals are logged this minute)"
        log.warning("Refused the OPC UA client at %s: %s%s", peer, cause, more)
