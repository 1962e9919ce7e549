"""The cross-file reference checker for Python. It reads parse trees and never runs the code."""
