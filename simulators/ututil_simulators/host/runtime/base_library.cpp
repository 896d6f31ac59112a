// The functions of CANN's operator base library. They are weak, since a checkout of it may define them too.
#include "op_common/op_host/infershape_reduce_util.h"
#include "op_common/op_host/infershape_util.h"
#include "op_common/op_host/util/math_util.h"

#define STOCK __attribute__((weak))

namespace Ops::Base {
STOCK std::string ToString(const gert::Shape& shape)
{
    std::string text = "[";
    for (size_t i = 0; i < shape.GetDimNum(); ++i) text += (i ? ", " : "") + std::to_string(shape[i]);
    return text + "]";
}

STOCK std::string ToString(const std::vector<const gert::Shape*>& shapes)
{
    std::string text;
    for (const gert::Shape* shape : shapes) text += (text.empty() ? "" : ", ") + ToString(*shape);
    return "[" + text + "]";
}

STOCK const gert::Shape& EnsureNotScalar(const gert::Shape& shape)
{
    static const gert::Shape one = {1};
    return shape.IsScalar() ? one : shape;
}

STOCK uint32_t MurmurHash(const void* bytes, uint32_t count, uint32_t seed)
{
    auto rotated = [](uint32_t word, int bits) { return word << bits | word >> (32 - bits); };
    uint32_t hash = seed;
    for (uint32_t start = 0; start < count; start += 4) {
        uint32_t word = 0;
        std::memcpy(&word, static_cast<const char*>(bytes) + start, std::min(count - start, 4U));
        hash ^= rotated(word * 0xcc9e2d51, 15) * 0x1b873593;
        if (count - start >= 4) hash = rotated(hash, 13) * 5 + 0xe6546b64;
    }
    hash ^= count;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

static SplitResult InPiecesOf(int64_t length, int64_t piece)
{
    const int64_t count = CeilDiv(length, piece);
    return {static_cast<int32_t>(count), piece, length - (count - 1) * piece};
}

STOCK bool SplitIntoEqualByParts(int64_t length, int32_t parts, SplitResult& result)
{
    return length > 0 && parts > 0 && (result = InPiecesOf(length, CeilDiv<int64_t>(length, parts)), true);
}

STOCK bool SplitIntoEqualByFactor(int64_t length, int32_t piece, SplitResult& result)
{
    if (length <= 0 || piece <= 0) return false;
    result = InPiecesOf(length, piece);
    if (result.splitCount == 1) result.splitFactor = 0;
    return true;
}

STOCK bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result)
{
    std::vector<int64_t> backwards;
    for (const gert::Shape* shape : shapes) {
        if (!shape) return false;
        backwards.resize(std::max(backwards.size(), shape->GetDimNum()), 1);
        for (size_t i = 0; i < shape->GetDimNum(); ++i) {
            const int64_t dim = shape->GetDim(shape->GetDimNum() - 1 - i);
            if (backwards[i] == 1) backwards[i] = dim;
            if (dim == 1 || dim == backwards[i]) continue;
            ututil::LogError("BroadcastShape", 0, "the shapes %s do not broadcast", ToString(shapes).c_str());
            return false;
        }
    }
    result->SetScalar();
    for (size_t i = backwards.size(); i > 0; --i) result->AppendDim(backwards[i - 1]);
    return !shapes.empty();
}

STOCK bool BroadcastShape(const gert::Shape* a, const gert::Shape* b, gert::Shape* result) { return BroadcastShape({a, b}, result); }

STOCK ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs)
{
    std::vector<const gert::Shape*> shapes;
    for (size_t i = 0; i < inputs; ++i) shapes.push_back(context->GetInputShape(i));
    gert::Shape* result = context->GetOutputShape(0);
    return result && BroadcastShape(shapes, result) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

STOCK ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 2); }
STOCK ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 1); }

ge::graphStatus ReduceAxes(const gert::Shape& given, const std::vector<int64_t>& axes, bool keep, gert::Shape* result)
{
    const gert::Shape shape = given;  // `result` may be the same object
    const int64_t rank = shape.GetDimNum();
    for (int64_t axis : axes) {
        if (CheckAxisBounds(std::max<int64_t>(rank, 1), axis)) continue;
        ututil::LogError("ReduceDims", 0, "the shape %s has no axis %ld", ToString(shape).c_str(), axis);
        return ge::GRAPH_FAILED;
    }
    result->SetScalar();
    for (int64_t i = 0; i < rank; ++i) {
        const bool reduced = std::count(axes.begin(), axes.end(), i) || std::count(axes.begin(), axes.end(), i - rank);
        if (keep || !reduced) result->AppendDim(reduced ? 1 : shape[i]);
    }
    return ge::GRAPH_SUCCESS;
}

STOCK ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context)
{
    const gert::Tensor* axes = context->GetInputTensor(1);
    const bool* keep = context->GetAttrs()->GetBool(0);
    OP_CHECK_NULL_WITH_CONTEXT(context, axes);
    OP_CHECK_NULL_WITH_CONTEXT(context, keep);
    auto reduce = axes->GetDataType() == ge::DT_INT32 ? ReduceDims<int32_t> : ReduceDims<int64_t>;
    return reduce(context->GetInputShape(0), axes, axes->GetShapeSize(), *keep, context->GetOutputShape(0));
}
}  // namespace Ops::Base
#undef STOCK
