// The helpers of l0op.h. Each is a view, or a copy from one view to another, which NumPy carries out.
// They are weak: where the operator under test is one of them, its own source and kernel are used.
#include "ututil/l0op.h"
#include "ututil/l0op_shapes.h"

#define UTUTIL_HELPER __attribute__((weak)) const aclTensor*
#define UTUTIL_NEEDS(condition, ...) OP_CHECK(condition, OP_LOGE(0, __VA_ARGS__), return nullptr)

namespace {
op::Shape ShapeOf(const aclIntArray* sizes)
{
    op::Shape shape;
    return op::ToShape(sizes->GetData(), sizes->Size(), shape), shape;
}

const aclIntArray* ValuesOf(const aclTensor* tensor, aclOpExecutor* executor)
{
    if (!tensor->storage->on_host) ututil::opdev::Refuse("a helper whose sizes or axes lie on the device");
    aclIntArray* values = executor->AllocIntArray(nullptr, tensor->Numel());
    for (int64_t i = 0; i < tensor->Numel(); i++)
        (*values)[i] = ututil::opdev::Load((char*)tensor->GetData() + i * op::TypeSize(tensor->GetDataType()), tensor->GetDataType()).real();
    return values;
}

// Only Contiguous and ViewCopy follow strides. The others are kernels on a device, which take packed tensors.
aclTensor* AsPacked(const aclTensor* x, aclOpExecutor* executor)
{
    aclTensor* view = executor->Keep(new aclTensor(*x));
    if (!x->tells_strides) view->SetViewShape(x->view);
    return view;
}

const aclTensor* Copied(const char* name, const aclTensor* view, op::DataType type, aclOpExecutor* executor)
{
    const op::Shape& storage = op::IsPrivateFormat(view->GetStorageFormat()) ? view->GetStorageShape() : view->view;
    aclTensor* copy = executor->AllocTensor(storage, view->view, type, view->GetStorageFormat(), view->GetOriginalFormat());
    copy->view_format = view->view_format;
    return executor->Copy(name, view, copy), copy;
}

const aclTensor* Broadcast(const char* name, const aclTensor* x, const op::Shape& shape, aclOpExecutor* executor)
{
    op::Shape both;
    UTUTIL_NEEDS(x && op::BroadcastInferShape(x->view, shape, both) && both == shape, "%s cannot make the shape %s", name,
                 op::ToString(shape).GetString());
    aclTensor* view = AsPacked(x, executor);
    for (size_t axis = 0; axis < view->strides.size(); axis++) view->strides[axis] *= x->view[axis] != 1;
    view->strides.insert(view->strides.begin(), shape.GetDimNum() - x->view.GetDimNum(), 0), view->view = shape;
    return Copied(name, view, x->GetDataType(), executor);
}

// The axes as bits, or -1 if one is out of range.
int64_t AxisBits(const aclIntArray* axes, int64_t rank)
{
    int64_t bits = 0;
    for (uint64_t i = 0; i < axes->Size(); i++) {
        if ((*axes)[i] < -rank || (*axes)[i] >= rank) return -1;
        bits |= int64_t(1) << ((*axes)[i] + rank) % rank;
    }
    return bits;
}
}  // namespace

namespace l0op {
UTUTIL_HELPER Contiguous(const aclTensor* x, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(x, "Contiguous is given a null tensor");
    if (op::IsPrivateFormat(x->GetStorageFormat())) return x;
    if (op::IsContiguous(x)) return executor->CreateView(x, x->view, x->offset);
    UTUTIL_NEEDS(op::Validate(x), "the view %s reaches outside its storage", x->ToString().GetString());
    return Copied("Contiguous", x, x->GetDataType(), executor);
}

UTUTIL_HELPER PickViewAsContiguous(const aclTensor* x, aclOpExecutor* executor) { return Contiguous(x, executor); }

UTUTIL_HELPER ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(x && y, "ViewCopy is given a null tensor");
    if (y->IsEmpty()) return y;
    UTUTIL_NEEDS(x->GetDataType() == y->GetDataType() && x->Numel() == y->Numel(), "ViewCopy cannot copy %s to %s",
                 x->ToString().GetString(), y->ToString().GetString());
    bool are_packed = op::IsContiguous(x) && op::IsContiguous(y);
    if (are_packed && (x->storage == y->storage ? x->offset == y->offset : x->GetStorageAddr() && x->GetData() == y->GetData()))
        return y;
    // As in CANN, the kernel that makes x then writes y itself, unless an earlier step uses y's memory.
    int64_t bytes = ge::GetSizeInBytes(y->Numel(), y->GetDataType());
    bool is_free = are_packed && x->IsFromWorkspace() && !x->storage->home && !x->offset && !y->IsFromWorkspace();
    for (size_t i = 0; i < executor->storages.size(); i++) {
        const aclStorage& used = *executor->storages[i];
        if (&used == x->storage.get()) is_free &= executor->extents[i] == bytes;
        else is_free &= (used.home ? used.home->address : used.address) != y->GetStorageAddr();
    }
    if (is_free) x->storage->home = y->storage, x->storage->home_offset = (char*)y->GetData() - (char*)y->GetStorageAddr();
    else executor->Copy("ViewCopy", x, y);
    return y;
}

UTUTIL_HELPER ReViewToOut(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor) { return ViewCopy(x, y, executor); }

UTUTIL_HELPER Cast(const aclTensor* x, op::DataType type, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(x, "Cast is given a null tensor");
    return x->GetDataType() == type ? x : Copied("Cast", AsPacked(x, executor), type, executor);
}

UTUTIL_HELPER CastOnlyForConvBackward(const aclTensor* x, op::DataType type, aclOpExecutor* executor)
{
    return Cast(x, type, executor);
}

UTUTIL_HELPER Reshape(const aclTensor* x, const op::Shape& wanted, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(x, "Reshape is given a null tensor");
    op::Shape shape = wanted;
    for (size_t axis = 0; axis < shape.GetDimNum(); axis++)
        if (shape[axis] == -1 && wanted.GetShapeSize()) shape[axis] = x->Numel() / -wanted.GetShapeSize();
    UTUTIL_NEEDS(shape.GetShapeSize() == x->Numel(), "%s cannot be reshaped to %s", x->ToString().GetString(),
                 op::ToString(wanted).GetString());
    x = Contiguous(x, executor);
    return x ? executor->CreateView(x, shape, x->offset) : nullptr;
}

UTUTIL_HELPER Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor)
{
    return shape ? Reshape(x, ShapeOf(shape), executor) : nullptr;
}

UTUTIL_HELPER ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(x, "ReFormat is given a null tensor");
    aclTensor* view = executor ? executor->Keep(new aclTensor(*x)) : const_cast<aclTensor*>(x);
    view->SetViewFormat(format), view->SetOriginalFormat(format), view->SetStorageFormat(format);
    return view;
}

UTUTIL_HELPER SqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(x && axes, "SqueezeNd is given a null argument");
    int64_t rank = x->view.GetDimNum(), bits = AxisBits(axes, std::max<int64_t>(rank, 1));
    UTUTIL_NEEDS(bits >= 0, "SqueezeNd is given an axis that is out of range");
    op::Shape shape;
    for (int64_t axis = 0; axis < rank; axis++)
        if (x->view[axis] != 1 || (bits && !(bits >> axis & 1))) shape.AppendDim(x->view[axis]);
    return Reshape(x, shape, executor);
}

UTUTIL_HELPER UnsqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(x && axes, "UnsqueezeNd is given a null argument");
    int64_t rank = x->view.GetDimNum() + axes->Size(), bits = AxisBits(axes, rank);
    UTUTIL_NEEDS(bits >= 0, "UnsqueezeNd is given an axis that is out of range");
    op::Shape shape;
    for (int64_t axis = 0, next = 0; axis < rank; axis++) shape.AppendDim(bits >> axis & 1 ? 1 : x->view[next++]);
    return Reshape(x, shape, executor);
}

UTUTIL_HELPER SqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor)
{
    return SqueezeNd(x, executor->AllocIntArray(&axis, 1), executor);
}

UTUTIL_HELPER UnsqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor)
{
    return UnsqueezeNd(x, executor->AllocIntArray(&axis, 1), executor);
}

UTUTIL_HELPER BroadcastTo(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor)
{
    return shape ? Broadcast("BroadcastTo", x, ShapeOf(shape), executor) : nullptr;
}

UTUTIL_HELPER BroadcastTo(const aclTensor* x, const aclTensor* y, const aclTensor*, aclOpExecutor* executor)
{
    return ViewCopy(Broadcast("BroadcastTo", x, y->view, executor), y, executor);
}

UTUTIL_HELPER Fill(const aclTensor*, const aclTensor* value, const aclIntArray* shape, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(value && shape, "Fill is given a null argument");
    return Broadcast("Fill", executor->CreateView(value, {}, value->offset), ShapeOf(shape), executor);
}

UTUTIL_HELPER Transpose(const aclTensor* x, const aclIntArray* order, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(x && order, "Transpose is given a null argument");
    int64_t rank = x->view.GetDimNum();
    UTUTIL_NEEDS(order->Size() == rank && AxisBits(order, rank) == (int64_t(1) << rank) - 1,
                 "%s is no order of the axes of %s", order->ToString().GetString(), x->ToString().GetString());
    aclTensor* view = AsPacked(x, executor);
    op::Strides strides = view->strides;
    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t from = ((*order)[axis] + rank) % rank;
        view->view[axis] = x->view[from], view->strides[axis] = strides[from];
    }
    return Copied("Transpose", view, x->GetDataType(), executor);
}

UTUTIL_HELPER Transpose(const aclTensor* x, const aclTensor* y, const aclTensor* order, aclOpExecutor* executor)
{
    return ViewCopy(Transpose(x, ValuesOf(order, executor), executor), y, executor);
}

UTUTIL_HELPER Slice(const aclTensor* x, const aclIntArray* starts, const aclIntArray* sizes, aclOpExecutor* executor)
{
    UTUTIL_NEEDS(x && starts && sizes && starts->Size() == x->view.GetDimNum() && sizes->Size() == starts->Size(),
                 "Slice needs a start and a size for each axis");
    aclTensor* view = AsPacked(x, executor);
    for (size_t axis = 0; axis < starts->Size(); axis++) {
        int64_t start = (*starts)[axis], size = (*sizes)[axis] == -1 ? x->view[axis] - start : (*sizes)[axis];
        UTUTIL_NEEDS(start >= 0 && size >= 0 && start + size <= x->view[axis], "Slice reaches outside axis %zu", axis);
        view->view[axis] = size, view->offset += start * view->strides[axis];
    }
    return Copied("Slice", view, x->GetDataType(), executor);
}

UTUTIL_HELPER Slice(const aclTensor* x, const aclTensor* y, const aclTensor* starts, const aclTensor* sizes, aclOpExecutor* executor)
{
    return ViewCopy(Slice(x, ValuesOf(starts, executor), ValuesOf(sizes, executor), executor), y, executor);
}

UTUTIL_HELPER TransData(const aclTensor* x, op::Format format, int64_t, aclOpExecutor*)
{
    if (x && op::GetPrimaryFormat(x->GetStorageFormat()) != format)
        ututil::opdev::Refuse(std::string("l0op::TransData to ") + op::ToString(format).GetString());
    return x;
}

UTUTIL_HELPER TransDataSpecial(const aclTensor* x, op::Format format, int64_t groups, aclOpExecutor* executor)
{
    return TransData(x, format, groups, executor);
}
}  // namespace l0op

namespace op {
const aclTensor* CopyToNpu(const aclTensor* x, aclOpExecutor* executor) { return Copied("CopyToNpu", x, x->GetDataType(), executor); }
const aclTensor* CopyToNpuSync(const aclTensor* x, aclOpExecutor* executor) { return CopyToNpu(x, executor); }

aclnnStatus CopyNpuToNpu(const aclTensor* from, const aclTensor* to, aclOpExecutor* executor)
{
    CHECK_COND(from && to && from->Numel() <= to->Numel(), ACLNN_ERR_INNER, "CopyNpuToNpu has no room for its source");
    aclTensor* target = executor->CreateView(to, from->view, to->offset);
    return target->SetDataType(from->GetDataType()), executor->Copy("CopyNpuToNpu", from, target), ACLNN_SUCCESS;
}
}  // namespace op
