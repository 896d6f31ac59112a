"""Test Ascend C operators with or without CANN."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ututil.api.assertion import assert_close
    from ututil_simulators.host.matmul import matmul_tiling

__all__ = ["assert_close", "matmul_tiling"]


def __getattr__(name: str) -> Any:
    # Every command imports this package, and most of a small run is start-up.
    if name == "assert_close":
        from ututil.api.assertion import assert_close

        return assert_close
    if name == "matmul_tiling":
        from ututil_simulators.host.matmul import matmul_tiling

        return matmul_tiling
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
