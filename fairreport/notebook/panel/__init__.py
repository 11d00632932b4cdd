"""The audit panel, as a Jupyter widget and as a page of its own."""
