"""The bundled example."""

from fairreport.datasets.adult import load_adult

__all__ = ["load_adult"]
