// The host program answers in JSON.
#pragma once

namespace ututil {
class Json {
public:
    Json();  // an empty object
    Json(bool value);
    Json(long long value);
    Json(unsigned long long value);
    Json(int value) : Json(static_cast<long long>(value)) {}
    Json(long value) : Json(static_cast<long long>(value)) {}
    Json(unsigned value) : Json(static_cast<long long>(value)) {}
    Json(unsigned long value) : Json(static_cast<unsigned long long>(value)) {}
    Json(double value);
    Json(const char* value);
    Json(const std::string& value);
    template <class T> Json(const std::vector<T>& items) : Json(List())
    {
        for (const T& item : items) Add(Json(item));
    }
    Json(const Json&);
    Json& operator=(const Json&);
    ~Json();

    static Json List();
    Json& Add(const Json& item);
    Json& Set(const char* key, const Json& value);  // a key that is set again keeps its last value
    std::string text;
};
}  // namespace ututil
