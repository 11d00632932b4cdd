"""The panel, the IPython extension and the nbconvert exporters."""
