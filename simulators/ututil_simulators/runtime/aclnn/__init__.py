"""The aclnn layer: an operator's two functions, generated from its OpDef or built from its `op_api/`."""
