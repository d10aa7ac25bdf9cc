"""A batch scheduler that installs with pip and runs Grid Engine jobs unchanged."""

# Every `qsub` imports this module, so it imports nothing.
__version__ = "0.1.0"
__all__ = ["__version__"]
