// The bodies of include/ututil/builders.h. It follows the host's registry.cpp, whose table it reads.
namespace ututil {
namespace {
// Followed by zeros, which end a string and let a bool be read as a wider type.
void* CopyOf(const void* bytes, size_t size) { return std::memcpy(new char[size + 8](), bytes, size); }

Arguments ArgumentsOf(const Recipe::Side& side)
{
    Arguments made{side.counts.size(), side.described.size(), new gert::AnchorInstanceInfo[side.counts.size()]};
    for (size_t i = 0, start = 0; i < made.count; start += side.counts[i++]) made.anchors[i] = {start, side.counts[i]};
    made.tensors = (new std::vector<gert::Tensor>(side.described))->data();
    made.given = new AsyncAnyValue[made.tensor_count];
    made.shape_ranges = new gert::Range<gert::Shape>[made.tensor_count];
    made.value_ranges = new gert::TensorRange[made.tensor_count];
    for (size_t i = 0; i < made.tensor_count; ++i) {
        made.given[i].data.pointer = side.given.empty() ? made.tensors + i : i < side.given.size() ? side.given[i] : nullptr;
        if (gert::Tensor* given = made.At(i); side.is_described_apart && given && given->GetPlacement() == gert::kTensorPlacementEnd)
            made.tensors[i].shape = given->shape, made.given[i].data.pointer = made.tensors + i;
        gert::TensorRange range = i < side.ranges.size() ? *side.ranges[i] : gert::TensorRange(new gert::Tensor, new gert::Tensor);
        made.value_ranges[i] = range;
        made.shape_ranges[i] = {OriginOf(range.GetMin()), OriginOf(range.GetMax())};
    }
    return made;
}
}  // namespace

Recipe::Recipe() = default;
Recipe::Recipe(const Recipe&) = default;
Recipe& Recipe::operator=(const Recipe&) = default;
Recipe::~Recipe() = default;

void Recipe::Side::Count(const std::vector<uint32_t>& instances)
{
    counts = instances;
    described.resize(std::accumulate(counts.begin(), counts.end(), size_t(0)), gert::Tensor({}, {}, ge::DT_MAX));
}

void Recipe::Side::Give(const std::vector<gert::Tensor*>& tensors)
{
    given = tensors;
    for (size_t i = 0; i < given.size(); ++i)
        if (given[i] && !is_described_apart) Describe(i, given[i]->GetDataType(), given[i]->GetOriginFormat(), given[i]->GetStorageFormat());
}

void Recipe::Side::Describe(size_t index, ge::DataType type, ge::Format origin, ge::Format storage)
{
    if (index < described.size()) described[index] = gert::Tensor({}, {origin, storage, {}}, type);
}

void Recipe::Append(const void* bytes, size_t size) { attributes.push_back(CopyOf(bytes, size)); }
void Recipe::AppendList(const void* items, size_t count, size_t size) { attributes.push_back(new gert::ContinuousVector{count, CopyOf(items, size)}); }

void Recipe::Make(KernelRunContext& start, Call* call) const
{
    *call = settings;
    // With the older builders, helpers give a list that they have not initialised.
    if (call->workspaces && inputs.is_described_apart) *call->workspaces = {0, new size_t[16](), 16};
    call->op_type = strdup(type.c_str()), call->op_name = strdup(name.c_str());
    call->inputs = ArgumentsOf(inputs), call->outputs = ArgumentsOf(outputs);
    call->attrs = {attributes.size(), (new std::vector<const void*>(attributes))->data()};
    call->shapes_asked_for = new bool[call->outputs.tensor_count]();
    start = {call->inputs.tensor_count, call->outputs.tensor_count, new AsyncAnyValue*[call->inputs.tensor_count]};
    for (size_t i = 0; i < start.input_size; ++i) start.values[i] = call->inputs.given + i;
}
}  // namespace ututil

namespace gert {
const OpImplKernelRegistry::OpImplFunctions* OpImplSpaceRegistryV2::GetOpImpl(const char* op_type) const
{
    for (auto& [name, op] : Registry()) {
        if (name != op_type) continue;
        const ututil::OpImpl& impl = op.build ? ututil::FunctionsOf(op_type) : op.impl;
        return new OpImplKernelRegistry::OpImplFunctions{
            impl.tiling, reinterpret_cast<OpImplKernelRegistry::KernelFunc>(impl.parse), impl.new_compile_info,
            impl.infer_shape, impl.infer_dtype, impl.infer_range, impl.simplified_key, impl.value_depend};
    }
    ututil::channel::send("gtest_unregistered", nullptr, 0, op_type, std::strlen(op_type));
    return nullptr;
}

DefaultOpImplSpaceRegistryV2& DefaultOpImplSpaceRegistryV2::GetInstance()
{
    static DefaultOpImplSpaceRegistryV2 instance{std::make_shared<OpImplSpaceRegistryV2>()};
    return instance;
}
}  // namespace gert
