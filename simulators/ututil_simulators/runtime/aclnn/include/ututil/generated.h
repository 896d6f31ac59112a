// What the functions that generated.py writes are made of.
#pragma once

#include "l0op.h"

namespace ututil::opdev {
class Generated {
public:
    explicit Generated(const char* function) : planning_(function), executor_(function) {}

    // A required argument that is null gives its error code at the end.
    void Require(const void* argument, const char* name)
    {
        if (!argument && !status_) OP_LOGE(0, "%s is null", name), status_ = ACLNN_ERR_PARAM_NULLPTR;
    }

    void Input(Slot slot, bool is_packed)
    {
        for (const aclTensor*& tensor : slot.tensors) {
            if (!tensor || !is_packed || op::IsContiguous(tensor)) continue;
            const aclTensor* view = tensor;
            if (!(tensor = l0op::Contiguous(view, executor_.get()))) status_ = ACLNN_ERR_PARAM_INVALID;
            packed_.push_back({arguments_.inputs.size(), tensor, view});
        }
        arguments_.inputs.push_back(slot);
    }

    // Values that the caller gives on the host. They take this type, or else that of the input `like`.
    template <class Values> void Input(const Values* values, op::DataType type, Slot like)
    {
        if (!like.tensors.empty() && like.tensors[0]) type = like.tensors[0]->GetDataType();
        if (values && type == ge::DT_UNDEFINED) type = OwnType(values);
        Input(executor_->ConvertToTensor(values, type), false);
    }

    void Attr(const Attribute& value) { arguments_.attributes.push_back(value); }
    void Output(Slot slot) { arguments_.outputs.push_back(slot); }
    void InPlace(size_t input) { Output(arguments_.inputs[input]), updated_.insert(input); }

    aclnnStatus Finish(const char* type, uint64_t* size, aclOpExecutor** executor)
    {
        Require(size, "workspaceSize"), Require(executor, "executor");
        if (status_ || (status_ = executor_->Launch(type, arguments_, true))) return status_;
        for (const Packed& each : packed_)
            if (updated_.count(each.input)) executor_->Copy("ViewCopy", each.copy, each.view);
        *size = executor_->GetWorkspaceSize(), executor_.ReleaseTo(executor);
        return ACLNN_SUCCESS;
    }

private:
    static op::DataType OwnType(const aclScalar* scalar) { return scalar->type; }
    static op::DataType OwnType(const aclScalarList* list) { return list->Size() ? (*list)[0]->type : ge::DT_FLOAT; }
    template <class T> static op::DataType OwnType(const aclArray<T>*) { return TypeOf<T>(); }

    struct Packed {
        size_t input;
        const aclTensor *copy, *view;
    };
    Planning planning_;
    UniqueExecutor executor_;
    Arguments arguments_;
    std::vector<Packed> packed_;
    std::set<size_t> updated_;
    aclnnStatus status_ = ACLNN_SUCCESS;
};
}  // namespace ututil::opdev
