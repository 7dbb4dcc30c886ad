"""Stands in for OpenEvolve in an evaluator's process, with the one class that they import."""

from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)  # its other modules, where it is installed
