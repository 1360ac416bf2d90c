"""What a user can do, each written once, with its role check and audit entry."""

from hygra.actions.access import AddUser, DistrustCertificate, RemoveUser, TrustCertificate
from hygra.actions.alarms import Acknowledge, AddComment, Disable, Enable, Shelve, Unshelve
from hygra.actions.base import Action, perform
from hygra.actions.history import ImportReadings
from hygra.actions.lab import ImportLab, ResetBias, SubmitLabSample
from hygra.actions.limits import AcceptLimits, RelearnLimits
from hygra.actions.models import ApproveModel, Retrain, RollBackModel
from hygra.actions.production import SetContext, SignOffLot

REMOTE: tuple[type[Action], ...] = (
    *(Acknowledge, AddComment, Shelve, Unshelve, Enable, Disable),
    *(SetContext, SignOffLot, SubmitLabSample, ResetBias, RelearnLimits, AcceptLimits),
    *(Retrain, ApproveModel, RollBackModel),
)
"""What a logged-in user may ask for by name. The rest comes from files and commands."""
_LOCAL: tuple[type[Action], ...] = (
    ImportLab,
    ImportReadings,
    AddUser,
    RemoveUser,
    TrustCertificate,
    DistrustCertificate,
)
ACTIONS = {action.verb(): action for action in REMOTE + _LOCAL}

__all__ = [
    "ACTIONS",
    "REMOTE",
    "AcceptLimits",
    "Acknowledge",
    "Action",
    "AddComment",
    "AddUser",
    "ApproveModel",
    "Disable",
    "DistrustCertificate",
    "Enable",
    "ImportLab",
    "ImportReadings",
    "RelearnLimits",
    "RemoveUser",
    "ResetBias",
    "Retrain",
    "RollBackModel",
    "SetContext",
    "Shelve",
    "SignOffLot",
    "SubmitLabSample",
    "TrustCertificate",
    "Unshelve",
    "perform",
]
