"""Checks an op's shaders against the NumPy evaluator, on the driver at hand."""

from glsl_dsl.verification.checking import verify
from glsl_dsl.verification.report import Failure, Report

__all__ = ["Failure", "Report", "verify"]
