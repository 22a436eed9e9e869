"""The working tools of formal concept analysis."""
