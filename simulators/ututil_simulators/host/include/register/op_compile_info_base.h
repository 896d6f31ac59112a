// Not part of ututil/host.h, since host code that does without this header declares the class itself.
#pragma once

namespace optiling {
struct CompileInfoBase {
    virtual ~CompileInfoBase() = default;
};
}  // namespace optiling
