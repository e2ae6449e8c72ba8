"""Sessions: a plan, run with a booth and an engine, into the store."""

from threshlab_console.session.listener import Listener
from threshlab_console.session.plan import Plan
from threshlab_console.session.plan_file import is_plan, load_plan
from threshlab_console.session.programs import LOCAL, Programs, is_virtual
from threshlab_console.session.session import Session
from threshlab_console.session.snapshot import Alert, Snapshot

__all__ = [
    "LOCAL",
    "Alert",
    "Listener",
    "Plan",
    "Programs",
    "Session",
    "Snapshot",
    "is_plan",
    "is_virtual",
    "load_plan",
]
