"""The ledger: what became of each commit of an old stack in a new one."""

from stack.bump.ledger.fates import account
from stack.bump.ledger.recorded import account_run
from stack.bump.ledger.records import Ledger

__all__ = ["Ledger", "account", "account_run"]
