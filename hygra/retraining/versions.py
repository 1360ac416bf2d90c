"""Which of a soft sensor's model versions is in service, which waits, and which came before."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from hygra.records import Json, ModelEntry


def label(version: int) -> str:
    return f"v{version}"


@dataclass
class Versions:
    """All is derived from one soft sensor's append-only entries."""

    entries: list[ModelEntry] = field(default_factory=list)

    @property
    def next(self) -> int:
        return max((entry.version for entry in self.entries), default=0) + 1

    def origin(self, version: int) -> ModelEntry | None:
        """The entry that brought a version in, and holds its figures."""
        return next((entry for entry in self.entries if entry.version == version), None)

    def succession(self, product: str) -> list[ModelEntry]:
        """The origins of the versions that a rollback can reach, ending with the one in service."""
        versions: list[int] = []
        for entry in self._of(product):
            if entry.step in ("installed", "approved"):
                versions.append(entry.version)
            elif entry.step == "restored":
                versions[-2:] = [entry.version]
        return [origin for version in versions if (origin := self.origin(version))]

    def serving(self, product: str) -> ModelEntry | None:
        return next(reversed(self.succession(product)), None)

    def installed(self, product: str) -> ModelEntry | None:
        """The last version that came from the plant file."""
        return next((entry for entry in reversed(self._of(product)) if entry.step == "installed"), None)

    def candidate(self, product: str) -> ModelEntry | None:
        """A proposal stands until a newer one comes, or the model that it was compared with leaves."""
        last = next((entry for entry in reversed(self._of(product)) if entry.step != "rejected"), None)
        return last if last and last.step == "proposed" else None

    def describe(self) -> list[Json]:
        """A row per version, oldest first."""
        latest = {entry.version: entry for entry in self.entries}
        return [self._row(origin, last) for last in latest.values() if (origin := self.origin(last.version))]

    def _row(self, origin: ModelEntry, last: ModelEntry) -> Json:
        if origin == self.serving(origin.product):
            state = "in service"
        elif origin == self.candidate(origin.product):
            state = "candidate"
        else:
            state = {"rejected": "rejected", "proposed": "superseded"}.get(last.step, "retired")
        return {
            "line": origin.line,
            "sensor": origin.sensor,
            "product": origin.product,
            "version": origin.version,
            "state": state,
            "created": origin.time,
            "step": last.step,
            "by": last.user,
            "at": last.time,
            "digest": origin.digest,
            **origin.details,
        }

    def _of(self, product: str) -> list[ModelEntry]:
        return [entry for entry in self.entries if entry.product == product]


def by_sensor(entries: Iterable[ModelEntry]) -> defaultdict[tuple[str, str], Versions]:
    versions: defaultdict[tuple[str, str], Versions] = defaultdict(Versions)
    for entry in entries:
        versions[entry.line, entry.sensor].entries.append(entry)
    return versions
