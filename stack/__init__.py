"""patchstack. The command line is the interface: the modules in this package are internal."""

__version__ = "0.1.0"
