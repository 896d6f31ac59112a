"""Test Ascend C operators with or without CANN."""
