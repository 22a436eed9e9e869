"""The HTML page and the notebook views, which share their templates."""
