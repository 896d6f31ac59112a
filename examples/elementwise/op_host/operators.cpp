// The OpDefs. They share one file, and so one compilation, because they differ only in their tensors' names.
#include <initializer_list>

#include "register/op_def_registry.h"
#include "tiling.h"

namespace ops {
class ElementwiseDef : public OpDef {
public:
    ElementwiseDef(const char* name, std::initializer_list<const char*> inputs, const char* output) : OpDef(name) {
        for (const char* input : inputs) {
            Declare(Input(input));
        }
        Declare(Output(output));
        FormatMatchMode(FormatCheckOption::STRICT);  // NCHW and its like do not pass for ND
        AICore().SetTiling(optiling::TileElementwise).AddConfig("ascend910b");
    }

private:
    // The lists of all tensors go in step, so a call has one dtype throughout.
    static void Declare(OpParamDef& tensor) {
        tensor.ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND, ge::FORMAT_ND});
    }
};

struct Exp : ElementwiseDef {
    explicit Exp(const char* name) : ElementwiseDef(name, {"x"}, "y") {}
};
OP_ADD(Exp);

struct ExpGrad : ElementwiseDef {
    explicit ExpGrad(const char* name) : ElementwiseDef(name, {"y", "dy"}, "dx") {}
};
OP_ADD(ExpGrad);

struct Expm1 : ElementwiseDef {
    explicit Expm1(const char* name) : ElementwiseDef(name, {"x"}, "y") {}
};
OP_ADD(Expm1);

struct Fix : ElementwiseDef {
    explicit Fix(const char* name) : ElementwiseDef(name, {"x"}, "y") {}
};
OP_ADD(Fix);

struct Floor : ElementwiseDef {
    explicit Floor(const char* name) : ElementwiseDef(name, {"x"}, "y") {}
};
OP_ADD(Floor);

struct Log : ElementwiseDef {
    explicit Log(const char* name) : ElementwiseDef(name, {"x"}, "y") {}
};
OP_ADD(Log);

struct LogGrad : ElementwiseDef {
    explicit LogGrad(const char* name) : ElementwiseDef(name, {"x", "dy"}, "dx") {}
};
OP_ADD(LogGrad);

struct Xlog1py : ElementwiseDef {
    explicit Xlog1py(const char* name) : ElementwiseDef(name, {"x", "y"}, "z") {}
};
OP_ADD(Xlog1py);
}  // namespace ops
