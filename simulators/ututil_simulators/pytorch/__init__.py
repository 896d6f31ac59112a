"""Builds a PyTorch extension that was written for torch_npu against CPU torch."""
