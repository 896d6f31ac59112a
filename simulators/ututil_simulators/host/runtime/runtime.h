// What the parts of the host program share.
#pragma once

namespace ututil {
// Adds to the answer at once, so that a crash loses nothing that came before it.
void Answer(const char* key, const Json& value);

Json DescribeOperators();
Json DescribeTilingStructs(const std::string& op_type);
// With what the OpDef registers, where IMPL_OP has not.
const OpImpl& FunctionsOf(const char* op_type);
void AnswerTemplateArguments(uint64_t key);
}  // namespace ututil
