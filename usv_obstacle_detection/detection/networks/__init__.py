"""The torch modules. Nothing else in `detection` needs torch."""
