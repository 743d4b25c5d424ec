"""The types that all stages share, and image files."""

from pathlib import Path

MODELS = Path(__file__).parents[1] / "models"  # the folder of the shipped ones
