"""A small operator whose lines say whether its one case reaches them."""

HOST = """\
#include <string>
#include "register/op_def_registry.h"
namespace ops {
static ge::graphStatus Tiling(gert::TilingContext* context) {
    std::string name = std::to_string(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
    int64_t count = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    context->SetTilingKey(1);
    if (*context->GetAttrs()->GetAttrPointer<bool>(0)) {  // partial
        context->SetTilingKey(2);  // missed
    }
    if (count == 777) {  // partial
        context->SetTilingKey(3);  // missed
    }
    context->SetBlockDim(2);
    *static_cast<int64_t*>(context->GetRawTilingData()->GetData()) = count;
    context->GetRawTilingData()->SetDataSize(8);
    return ge::GRAPH_SUCCESS;
}
class Gain : public OpDef {
public:
    explicit Gain(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Attr("negate").AttrType(OPTIONAL).Bool(false);
        AICore().SetTiling(Tiling).AddConfig("ascend910b");
    }
};
OP_ADD(Gain);
}
"""

KERNEL = """\
#include "kernel_operator.h"
constexpr int RARE = 3;
#define NEVER 4
template <int SIGN> __aicore__ inline float Scaled(float value) {
    if constexpr (SIGN < 0) {
        return -2 * value;  // missed
    } else {
        return 2 * value;
    }
}
__aicore__ inline void Unused(__gm__ float* y) {  // missed
    y[0] = 1;  // missed
}
template <int SIGN> __aicore__ inline void Run(__gm__ float* x, __gm__ float* y, int count) {
    constexpr int step = 1;
    int table[2] = {0, 1};
    if (AscendC::GetBlockIdx() == 1) {
        return;
    }
    for (int i = 0; i + 1 < count + (1 << table[0]); i += step) {
        y[i] = Scaled<SIGN>(
            x[i]);
    }
    if (count < 0) Unused(y);  // partial
}
extern "C" __global__ __aicore__ void gain(GM_ADDR x, GM_ADDR y, GM_ADDR ws, GM_ADDR tiling) {
    int count = *(__gm__ int64_t*)tiling;
    if (TILING_KEY_IS(1)) {
        Run<1>((__gm__ float*)x, (__gm__ float*)y, count);
    } else if (TILING_KEY_IS(2)) {
        Run<-1>((__gm__ float*)x, (__gm__ float*)y, count);  // missed
    } else if (TILING_KEY_IS(RARE)) {
        Run<1>((__gm__ float*)x, (__gm__ float*)y, count - 1);  // missed
    } else if (TILING_KEY_IS(NEVER)) {
        Unused((__gm__ float*)y);  // missed
    }
}
"""

CASE = """\
[[case]]
name = "{name}"
op = "Gain"
dtype = "float32"
shape = [48]
inputs = [{{ name = "x" }}]
outputs = [{{ name = "y" }}]
attrs = {{ negate = {negate} }}
golden = "golden.py:gain"
"""


def write_operator(folder, **negate_by_case):
    files = {
        "op_host/gain.cpp": HOST,
        "op_kernel/gain.cpp": KERNEL,
        "golden.py": "def gain(x, negate):\n    return -2 * x if negate else 2 * x\n",
        "ututil.toml": "".join(
            CASE.format(name=name, negate=str(negate).lower()) for name, negate in negate_by_case.items()
        ),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def marked(source, word):
    return [number for number, line in enumerate(source.split("\n"), 1) if line.endswith(f"// {word}")]
