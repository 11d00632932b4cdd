"""Repair by Wasserstein barycenter, what it costs, and which features give the group away.

Repair uses the protected attribute at decision time, which some laws forbid
(for US employment tests, 42 U.S.C. 2000e-2(l)).
"""

from typing import TYPE_CHECKING

from fairreport.lazy import lazy_names

if TYPE_CHECKING:
    from fairreport.repair.curve import RepairCurve, repair_curve
    from fairreport.repair.feature_curve import feature_repair_curve
    from fairreport.repair.proxies import ProxyCheck, proxy_check
    from fairreport.repair.transformer import WassersteinRepair

__all__ = [
    "ProxyCheck",
    "RepairCurve",
    "WassersteinRepair",
    "feature_repair_curve",
    "proxy_check",
    "repair_curve",
]

__getattr__ = lazy_names(
    __name__,
    {
        "curve": ("RepairCurve", "repair_curve"),
        "feature_curve": ("feature_repair_curve",),
        "proxies": ("ProxyCheck", "proxy_check"),
        "transformer": ("WassersteinRepair",),
    },
)
