"""The results of the `patches` commands. Each has a module, so that `apply` loads none of the git code."""
