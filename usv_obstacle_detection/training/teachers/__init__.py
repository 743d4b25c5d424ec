"""Large pretrained models that pseudo-label frames without masks."""
