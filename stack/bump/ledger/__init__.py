"""The ledger: what became of each commit of an old stack in a new one."""
