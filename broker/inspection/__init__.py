"""The replies to Inspect and ExportHar."""
