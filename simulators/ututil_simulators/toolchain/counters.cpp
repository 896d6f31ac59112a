// Takes the place of libgcov, and of clang's profile library, which is often not installed.
// When the program ends or the library is unloaded, the counters are appended to the file $UTUTIL_COUNTERS:
// a line with "=" and each object's name in hexadecimal, then one for each function with its number and counts.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(hidden)
// "gcov" in a variable's name keeps it from being taken for one of the kernel's, which each core has anew.
static void* gcov_objects[4096];
static unsigned gcov_object_count;
static FILE* gcov_output;

static void Register(void* object) {
    if (gcov_object_count < sizeof(gcov_objects) / sizeof(void*)) gcov_objects[gcov_object_count++] = object;
}

static void PutObject(const char* name) {
    fputs("\n= ", gcov_output);
    for (; *name; name++) fprintf(gcov_output, "%02x", static_cast<unsigned char>(*name));
}

static void PutFunction(uint32_t number) { fprintf(gcov_output, "\n%u", number); }

static void PutCounts(uint32_t count, const uint64_t* values) {
    for (uint32_t i = 0; i < count; i++) fprintf(gcov_output, " %llu", static_cast<unsigned long long>(values[i]));
}

#ifdef __clang__
extern "C" {
void llvm_gcov_init(void (*write)()) { Register(reinterpret_cast<void*>(write)); }
void llvm_gcda_start_file(const char* name) { PutObject(name); }
void llvm_gcda_emit_function(uint32_t number) { PutFunction(number); }
void llvm_gcda_emit_arcs(uint32_t count, uint64_t* values) { PutCounts(count, values); }
void llvm_gcda_summary_info() {}
void llvm_gcda_end_file() {}
}

static void Put(void* object) { reinterpret_cast<void (*)()>(object)(); }
#else
extern "C" {
void __gcov_init(void* object) { Register(object); }
void __gcov_exit() {}
void __gcov_merge_add() {}
}

struct Function {
    void* object;
    uint32_t number, checksums[2];
    struct { uint32_t count; uint64_t* values; } arcs;
};

// An object's record is words: a version, a link, a stamp, its name, a merger for each kind of counter, and then
// how many functions there are, and where. The kinds differ between versions, but only the first has a merger.
static void Put(void* object) {
    uintptr_t* word = static_cast<uintptr_t*>(object);
    PutObject(reinterpret_cast<const char*>(word[3]));
    for (word += 5; !*word;) word++;
    for (uint32_t i = 0; i < static_cast<uint32_t>(word[0]); i++) {
        const Function* function = reinterpret_cast<Function**>(word[1])[i];
        if (function && function->object == object) {
            PutFunction(function->number);
            PutCounts(function->arcs.count, function->arcs.values);
        }
    }
}
#endif

__attribute__((destructor)) static void PutAll() {
    const char* path = getenv("UTUTIL_COUNTERS");
    if (!path || !(gcov_output = fopen(path, "a"))) return;
    for (unsigned i = 0; i < gcov_object_count; i++) Put(gcov_objects[i]);
    fclose(gcov_output);
}
