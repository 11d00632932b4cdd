from .curve import RepairCurve, repair_curve
from .feature_curve import feature_repair_curve
from .proxies import ProxyCheck, proxy_check
from .transformer import WassersteinRepair

__all__ = [
    "ProxyCheck",
    "RepairCurve",
    "WassersteinRepair",
    "feature_repair_curve",
    "proxy_check",
    "repair_curve",
]
