// An operator's prototype for the graph engine. The OpDef says the same, so this is only compiled.
#pragma once

namespace ututil {
struct Prototype {
    Prototype& Next() { return *this; }
};
}  // namespace ututil

#define REG_OP(Op) inline void ututil_prototype_##Op() { ::ututil::Prototype()
#define OP_END_FACTORY_REG(Op) Next(); }
#define INPUT(...) Next()
#define OPTIONAL_INPUT(...) Next()
#define DYNAMIC_INPUT(...) Next()
#define OUTPUT(...) Next()
#define DYNAMIC_OUTPUT(...) Next()
#define ATTR(...) Next()
#define REQUIRED_ATTR(...) Next()
#define DATATYPE(...) Next()
#define GRAPH(...) Next()
#define DYNAMIC_GRAPH(...) Next()
