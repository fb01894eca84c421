"""Rebuilds the local judge's weights. See docs/model-card.md."""
