"""Speed, as ratios measured side by side. Each module with a `measure()` gives table rows."""
