// BEGIN_TILING_DATA_DEF. The class notes its fields as it is built, which gives both the bytes and
// the struct that the kernel reads them as: fields at their natural alignment, structs at 8 bytes.
#pragma once

namespace AscendC {}  // host code opens it with `using` before anything is declared there

namespace optiling {
class TilingDef {
public:
    size_t GetDataSize() const;
    void SaveToBuffer(void* buffer, size_t capacity) const;
    // From here on, the setters also write to this buffer.
    void SetDataPtr(void* buffer);
    const char* GetTilingClassName() const { return name_; }
    ututil::Json Describe() const;
    ~TilingDef();

protected:
    TilingDef(const char* name, const char* file);
    TilingDef(const TilingDef&);
    TilingDef& operator=(const TilingDef&);
    void FieldChanged() const;

    // `kind` is NumPy's letter for the type, or 'V' for a nested struct. `count` is 0 for a scalar.
    bool AddField(const char* name, const void* member, char kind, size_t size, size_t count);
    template <class T> static constexpr char KindOf()
    {
        return std::is_same_v<T, bool> ? 'b' : std::is_floating_point_v<T> ? 'f' : std::is_unsigned_v<T> ? 'u' : 'i';
    }

private:
    struct Field {
        const char* name;
        ptrdiff_t member;  // from this object, so that copies stay right
        char kind;
        size_t size, count, offset;
    };
    const char* MemberOf(const Field& field) const;
    const char *name_, *file_;
    std::vector<Field> fields_;
    size_t end_ = 0;
    void* buffer_ = nullptr;
};
}  // namespace optiling

namespace ututil {
bool RegisterTilingStruct(const char* op_type, Json (*describe)());
}

#define UTUTIL_JOIN_(a, b) a##b
#define UTUTIL_JOIN(a, b) UTUTIL_JOIN_(a, b)
#define UTUTIL_UNIQUE UTUTIL_JOIN(ututil_registered_, __COUNTER__)

#define BEGIN_TILING_DATA_DEF(Name)                                    \
    class Name : public ::optiling::TilingDef {                        \
    public:                                                            \
        Name() : ::optiling::TilingDef(#Name, __FILE__) {}             \
        explicit Name(void* buffer) : Name() { SetDataPtr(buffer); }

#define TILING_DATA_FIELD_DEF(Type, name)                              \
    void set_##name(Type value) { name##_ = value, FieldChanged(); }   \
    Type get_##name() const { return name##_; }                        \
    Type name##_ = {};                                                 \
    bool name##_added_ = AddField(#name, &name##_, KindOf<Type>(), sizeof(Type), 0);

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                                                         \
    void set_##name(const Type* values) { std::memmove(name##_, values, sizeof(name##_)), FieldChanged(); }  \
    Type* get_##name() { return name##_; }                                                                   \
    Type name##_[count] = {};                                                                                \
    bool name##_added_ = AddField(#name, name##_, KindOf<Type>(), sizeof(Type), count);

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) \
    Type name;                                   \
    bool name##_added_ = AddField(#name, static_cast<::optiling::TilingDef*>(&name), 'V', name.GetDataSize(), 0);

#define END_TILING_DATA_DEF };

#define REGISTER_TILING_DATA_CLASS(op_type, Name) \
    static const bool UTUTIL_UNIQUE = ::ututil::RegisterTilingStruct(#op_type, &::ututil::DescribeStruct<Name>);

namespace ututil {
template <class T> Json DescribeStruct() { return T().Describe(); }
}
