"""The 950's register instructions, `Reg::` or `MicroAPI::` in a kernel."""
