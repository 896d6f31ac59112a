// The two sizes that kernels take from CANN's operator base library.
#pragma once

namespace Ops::Base {
constexpr uint32_t GetUbBlockSize() { return AscendC::GetDataBlockSizeInBytes(); }
constexpr uint32_t GetVRegSize() { return AscendC::GetVecLen(); }
}  // namespace Ops::Base
