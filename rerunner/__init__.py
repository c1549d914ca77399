"""CI for a coding agent's handbook. The public interface is the command line; modules are internal."""

__version__ = "0.1.0"
