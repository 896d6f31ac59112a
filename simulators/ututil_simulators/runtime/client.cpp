// Linked into every program: sends its runtime calls to the process that has the device, lets that process
// reach host memory, and tells it where the program crashed, hung or exited. process.py is the other end.
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <mutex>

#include "include/ututil/launching.h"

#define UTUTIL_ACL(name, parameters, ...) \
    extern "C" aclError name parameters { return ututil::channel::ask(#name, ##__VA_ARGS__); }
#include "include/acl/acl.h"

namespace ututil::channel {
namespace {

enum Order : uint64_t { RETURN, READ, WRITE, MAP, RESERVE, DISCARD, PROTECT, UNPROTECT };
constexpr int FRAMES = 48, PAGE = 4096, SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU};
constexpr int UNBACKED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

int socket = -1;
pid_t owner;
std::mutex one_call;

struct Configuration { uint64_t words[16], count; };
thread_local Configuration configurations[16];
thread_local unsigned depth;

template <typename Move> void transfer(Move move, const void* bytes, size_t size) {
    for (char* at = (char*)bytes; size;) {
        ssize_t moved = move(socket, at, size);
        if (moved < 0 && errno == EINTR) continue;
        if (moved <= 0) _exit(125);  // ututil has gone
        at += moved, size -= moved;
    }
}

void post(const char* name, const uint64_t* words, size_t count, const void* bytes, size_t size) {
    struct { uint64_t lengths[3]; void* frames[FRAMES]; char name[64]; } head = {};
    head.lengths[0] = backtrace(head.frames, FRAMES), head.lengths[1] = count, head.lengths[2] = size;
    strncpy(head.name, name, sizeof head.name - 1);
    transfer(write, &head, sizeof head), transfer(write, words, 8 * count), transfer(write, bytes, size);
}

// A bad pointer must fault here, where the handler can name it, and not inside a system call.
void touch(volatile char* bytes, size_t size, bool written) {
    for (size_t at = 0; at < size + PAGE - 1 && size; at += PAGE) {
        volatile char& byte = bytes[at < size ? at : size - 1];
        char value = byte;
        if (written) byte = value;
    }
}

void on_signal(int number, siginfo_t* info, void*) {
    const uint64_t words[] = {(uint64_t)number, (uint64_t)info->si_addr};
    if (getpid() == owner) post("signal", words, 2, nullptr, 0);
    // What it printed shows how far it came. The stream's lock may be held, and nothing runs after this.
    fflush_unlocked(stdout);
    signal(number, SIG_DFL), raise(number);
}

void on_exit() {
    if (getpid() == owner) ask("exit");
}

// Before the program's own constructors, which may use the runtime.
__attribute__((constructor(101))) void connect() {
    const char* descriptor = getenv("UTUTIL_CHANNEL");
    if (!descriptor) fputs("this program runs only under `ututil exec`\n", stderr), _exit(125);
    socket = atoi(descriptor), owner = getpid();
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    alignas(16) static char spare[1 << 17];  // for the handler, should the program overflow its stack
    stack_t stack = {};
    stack.ss_sp = spare, stack.ss_size = sizeof spare;
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (int number : SIGNALS) sigaction(number, &action, nullptr);
    ask("start", &chip, sizeof chip);
    atexit(on_exit);
}

}  // namespace

int64_t send(const char* name, const uint64_t* words, size_t count, const void* bytes, size_t size) {
    if (getpid() != owner) fprintf(stderr, "%s: ututil cannot serve a forked process\n", name), abort();
    std::lock_guard<std::mutex> held(one_call);
    post(name, words, count, bytes, size);
    while (true) {
        uint64_t order[3], mapped;
        transfer(read, order, sizeof order);
        char* at = (char*)order[1];
        size_t length = order[2];
        switch (order[0]) {
        case RETURN: return order[1];
        case READ: touch(at, length, false), post("reply", nullptr, 0, at, length); break;
        case WRITE: touch(at, length, true), transfer(read, at, length); break;
        case MAP:
        case RESERVE:
            mapped = (uint64_t)mmap(at, length, order[0] == MAP ? PROT_READ | PROT_WRITE : PROT_NONE, UNBACKED, -1, 0);
            post("reply", &mapped, 1, nullptr, 0);
            break;
        case DISCARD: mmap(at, length, PROT_NONE, UNBACKED | MAP_FIXED, -1, 0); break;
        case PROTECT: mprotect(at, length, PROT_NONE); break;
        case UNPROTECT: mprotect(at, length, PROT_READ | PROT_WRITE); break;
        }
    }
}

void push_configuration(const uint64_t* words, size_t count) {
    Configuration& next = configurations[depth++ % 16];
    memcpy(next.words, words, 8 * count), next.count = count;
}

void launch(const char* kernel, const char* instance, const uint64_t* layout, const void* const* arguments, size_t count) {
    Configuration given = depth ? configurations[--depth % 16] : Configuration{};
    std::vector<uint64_t> words = {given.count};
    words.insert(words.end(), given.words, given.words + given.count);
    words.insert(words.end(), layout, layout + count);
    std::string bytes = std::string(kernel) + '\0' + instance + '\0';
    for (size_t i = 0; i < count; i++) bytes.append((const char*)arguments[i], layout[i] >> 1);
    send("launch", words.data(), words.size(), bytes.data(), bytes.size());
}

}  // namespace ututil::channel

// Host code may build the parameter structs of Ascend C, which name these functions of bridge.h.
namespace ututil {
struct Site { const char* file; int line; };
void begin(Site, const char* name) { fprintf(stderr, "host code calls %s, which only a kernel can\n", name), abort(); }
void put(uint64_t) {}
const uint64_t* send() { return nullptr; }

// What tiling code logs.
void Answer(const char*, const Json& value) { fprintf(stderr, "%s\n", value.text.c_str()); }
}  // namespace ututil

extern "C" const char* aclrtGetSocName() { return ututil::chip.name; }

extern "C" const char* aclGetRecentErrMsg() {
    static thread_local char text[1024];
    return ututil::channel::ask("aclGetRecentErrMsg", text, sizeof text) ? text : nullptr;
}

extern "C" size_t aclDataTypeSize(aclDataType type) {
    int size = ge::GetSizeByDataType(ge::DataType(type));
    return size < 0 ? 0 : size > ge::kDataTypeSizeBitOffset ? 1 : size;
}

extern "C" float aclFloat16ToFloat(aclFloat16 value) {
    int exponent = value >> 10 & 31, fraction = value & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                                : std::ldexp(float(exponent ? fraction + 1024 : fraction), std::max(exponent, 1) - 25);
    return value >> 15 ? -size : size;
}

extern "C" aclFloat16 aclFloatToFloat16(float value) {
    int sign = std::signbit(value) ? 0x8000 : 0;
    float size = std::fabs(value);
    if (std::isnan(value)) return 0x7FFF;
    if (size >= 65520) return sign | 0x7C00;
    int exponent = std::max(size ? std::ilogb(size) : -14, -14);
    return sign | (((exponent + 14) << 10) + int(std::nearbyint(std::ldexp(size, 10 - exponent))));
}
