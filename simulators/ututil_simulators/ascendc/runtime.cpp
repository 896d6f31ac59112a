// Linked into every kernel, uninstrumented: sends calls to the machine, logs scalar accesses to the memory
// that NumPy shares, and turns a crash into a return value.
//
// Kernels are compiled with sanitizers only for their instrumentation. The hooks are the ones below.
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>

#include "include/ututil/bridge.h"
#include "stacks.h"
#include "register_log.h"
#include "skipping/tape.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

constexpr int MESSAGE_WORDS = 1024, LOG_ENTRIES = 1 << 15, SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

struct Access {
    uint64_t pointer;
    uint64_t stack;
    uint32_t size;
    int16_t buffer;
    uint16_t written;
};

// Gets the message's length in words and the number of accesses logged; returns 0 to go on.
using Machine = int (*)(int words, int accesses);

struct Core {
    Machine machine;
    uint8_t* ub;
    const void* outermost;  // the frame of ututil_run
    sigjmp_buf exit;
    bool in_kernel;
    uint64_t addressed;  // see `take_address`
    void* parked;  // its SIMT threads, while they wait for its scalar code
    uint32_t block, blocks;  // as the scalar code of a kernel with threads sees them, and else 0
};
thread_local Core* core;
Core* awake;  // the same, for every access: finding a library's thread-local variable takes a call

struct sigaction earlier[NSIG];
int words, accesses;
int address_word;  // of the message, if it has a pointer into UB

}  // namespace

// One core runs at a time, and none is suspended with a message or log pending, so they share these.
extern "C" {
__attribute__((visibility("default"))) uint64_t ututil_message[MESSAGE_WORDS], ututil_reply[4];
__attribute__((visibility("default"))) Access ututil_log[LOG_ENTRIES];
__attribute__((visibility("default"))) uint64_t ututil_crash[3];  // address, stack, accesses left in the log
__attribute__((visibility("default"))) uint64_t ututil_addressed;  // of the core that the log is from
__attribute__((visibility("default"))) const void* ututil_frames[2];  // between which its variables lie
}

namespace {

uint64_t arena_start, arena_size;
volatile bool interrupted;

// Ends the core as the signal would that `ututil_interrupt` may be followed by.
void stop_if_interrupted(uint32_t stack) {
    if (!interrupted || !core) return;
    ututil_crash[1] = stack;
    siglongjmp(core->exit, SIGTRAP);
}

// While a core has SIMT threads, its calls and accesses are theirs. simt/runtime.h defines these.
inline bool has_threads();
inline bool call_for_thread(int length);
inline void record_for_thread(const void* pointer, uint32_t stack, uint32_t size, bool written);
// While they are parked, the scalar code gives them their turns.
void share_time_at_access(const void* pointer, bool written);
void share_time_at_call();
void finish_threads();
void restore_block_index();  // other cores have run meanwhile, and there is one blockIdx
bool goes_on_after_division(void* context);
bool quotient_overflows;  // the next division traps, but not on a zero

void call_machine(int length) {
    if (has_threads() && call_for_thread(length)) return;
    int logged = accesses;
    accesses = 0;
    Core* self = core;
    self->in_kernel = false, ututil_addressed = self->addressed;
    ututil_frames[0] = __builtin_frame_address(0), ututil_frames[1] = self->outermost;
    if (self->machine(length, logged)) siglongjmp(self->exit, -1);
    self->in_kernel = true, awake = self;
    if (self->blocks) restore_block_index();
}

// The machine catches up before any other call, and before the kernel can see memory.
inline void hand_over_registers() {
    if (ututil_registers.count) call_machine(REGISTER_CALLS);
}

// The file name's address, with the line in the top 16 bits. Without a line, the stack alone tells the place.
inline uint64_t place_of(ututil::Site site) {
    return reinterpret_cast<uint64_t>(site.file) | static_cast<uint64_t>(site.line < 0xFFFF ? site.line : 0xFFFF) << 48;
}

inline uint32_t stack_of(uint64_t place, Frame frame) {
    return awake ? intern_stack(place, frame, &frame, awake->outermost) : 0;  // a global's constructor has no core
}

inline void begin_message(uint32_t stack, const char* name) {
    stop_if_interrupted(stack);
    words = address_word = 0, ututil::put(stack), ututil::put_text(name);
}

// Without the frames of GetValue and of its call, so that `b.SetValue(j, a.GetValue(i))` has one stack.
inline uint32_t stack_of_access(ututil::Site site, Frame frame) {
    const Frame* accessor = awake ? checked(frame.outer, &frame, awake->outermost) : nullptr;
    return stack_of(place_of(site), accessor && site.line ? Frame{accessor->outer, 0} : frame);
}

inline bool is_shared(const void* pointer) { return reinterpret_cast<uint64_t>(pointer) - arena_start < arena_size; }

inline void record(const void* pointer, uint32_t stack, uint32_t size, int buffer, bool written) {
    if (!is_shared(pointer) || !size) return;
    stop_if_interrupted(stack);
    if (has_threads()) return record_for_thread(pointer, stack, size, written);
    if (awake && awake->parked) share_time_at_access(pointer, written);
    if (machine_is_behind()) call_machine(CATCH_UP);
    hand_over_registers();
    if (accesses == LOG_ENTRIES) call_machine(0);
    ututil_log[accesses++] = {reinterpret_cast<uint64_t>(pointer), stack, size, static_cast<int16_t>(buffer), written};
}

__attribute__((noinline)) void record_shared(const void* pointer, Frame frame, uint32_t size, bool written) {
    record(pointer, stack_of(0, frame), size, -1, written);
}
// Nearly all accesses are to the kernel's own variables, and end at this test.
inline void record_raw(const void* pointer, const Frame& frame, uint32_t size, bool written) {
    if (is_shared(pointer)) record_shared(pointer, frame, size, written);
}

// A member of a packed struct. The compiler knows that it may lie anywhere, and reaches it in pieces.
inline void record_packed(const void* pointer, const Frame& frame, uint32_t size, bool written) {
    if (reinterpret_cast<uintptr_t>(pointer) % size == 0) return record_raw(pointer, frame, size, written);
    for (uint32_t byte = 0; byte < size; ++byte) record_raw(static_cast<const char*>(pointer) + byte, frame, 1, written);
}

// GCC reports so what has an odd size, or a type that needs less alignment than its size.
inline void record_range(const void* pointer, const Frame& frame, uint32_t size, bool written) {
    if (size == 2 || size == 4 || size == 8) return record_packed(pointer, frame, size, written);
    record_raw(pointer, frame, size, written);
}

// Of the GetValue or SetValue in progress, where a crash belongs to the kernel's line and not ours.
volatile uint32_t current_stack;

template <typename Word> inline void move_word(void* to, const void* from) {
    typedef Word Anywhere __attribute__((aligned(1)));
    *static_cast<volatile Anywhere*>(to) = *static_cast<const volatile Anywhere*>(from);
}

inline void move(void* to, const void* from, size_t size) {
    if (size == 2) return move_word<uint16_t>(to, from);
    if (size == 4) return move_word<uint32_t>(to, from);
    if (size == 8) return move_word<uint64_t>(to, from);
    auto* target = static_cast<volatile uint8_t*>(to);
    auto* source = static_cast<const volatile uint8_t*>(from);
    if (target <= source) {
        size_t i = 0;  // a word at a time, since every copy of a tensor object comes here
        for (; i + 8 <= size; i += 8) move_word<uint64_t>(static_cast<uint8_t*>(to) + i, static_cast<const uint8_t*>(from) + i);
        for (; i < size; i++) target[i] = source[i];
    } else {
        for (; size >= 8; size -= 8) {
            move_word<uint64_t>(static_cast<uint8_t*>(to) + size - 8, static_cast<const uint8_t*>(from) + size - 8);
        }
        while (size--) target[size] = source[size];
    }
}

inline void fill(void* to, uint8_t value, size_t size) {
    const uint64_t word = value * 0x0101010101010101ULL;
    size_t i = 0;
    for (; i + 8 <= size; i += 8) move_word<uint64_t>(static_cast<uint8_t*>(to) + i, &word);
    for (; i < size; i++) static_cast<volatile uint8_t*>(to)[i] = value;
}

// Stacks hold return addresses, so the program counter is given as one past its instruction.
uint32_t stack_of_crash(void* context) {
    auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__linux__) && defined(__x86_64__)
    uint64_t pc = registers.gregs[REG_RIP], frame = registers.gregs[REG_RBP], top = registers.gregs[REG_RSP];
#elif defined(__linux__) && defined(__aarch64__)
    uint64_t pc = registers.pc, frame = registers.regs[29], top = registers.sp;
#else
    uint64_t pc = 0, frame = 0, top = 0;
#endif
    return intern_stack(0, {reinterpret_cast<Frame*>(frame), pc + 1}, reinterpret_cast<void*>(top - 1), core->outermost);
}

void on_signal(int number, siginfo_t* info, void* context) {
    if (!core || !core->in_kernel) {
        sigaction(number, &earlier[number], nullptr);  // not the kernel's doing: let it fault again, as before
        return;
    }
    if (number == SIGFPE && has_threads() && !quotient_overflows && goes_on_after_division(context)) return;
    ututil_crash[0] = reinterpret_cast<uint64_t>(info->si_addr);
    ututil_crash[1] = current_stack ? current_stack : stack_of_crash(context);
    siglongjmp(core->exit, number);
}

// A mixed launch loads two libraries, whose handlers chain; they must be unloaded in reverse order.
__attribute__((constructor)) void catch_signals() {
    struct sigaction action = {};
    action.sa_sigaction = on_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (int number : SIGNALS) sigaction(number, &action, &earlier[number]);
}
__attribute__((destructor)) void release_signals() {
    for (int number : SIGNALS) sigaction(number, &earlier[number], nullptr);
}

// What the compiler passes to a hook for undefined behaviour.
struct Type {
    uint16_t kind, width;  // `width` is twice the logarithm of its bits, plus one if it is signed
    char name[1];
    int bits() const { return 1 << (width >> 1); }
};
struct Undefined {
    const char* file;
    uint32_t line, column;
    const Type *type, *second_type;  // only shifts, indexing and conversions have a second
};

// Once for each stack and column: a hot loop would otherwise crawl.
bool begin_report(Undefined* where, Frame frame, const char* name) {
    static uint64_t reported[STACK_WORDS];
    uint32_t stack = stack_of(place_of({where->file, static_cast<int>(where->line)}), frame);
    uint64_t column = 1ULL << where->column % 64;
    if (!core || reported[stack] & column) return false;
    reported[stack] |= column;
    begin_message(stack, name);
    return true;
}
template <typename... Words> inline void put_all(Words... each) {
    if (words + sizeof...(each) > MESSAGE_WORDS) return;
    uint64_t* next = ututil_message + words;
    words += sizeof...(each);
    ((*next++ = (uint64_t)each), ...);
}
void put_number(int64_t number) { ututil::put(ututil::SIGNED), ututil::put(number); }
void put_operand(uint64_t operand, const Type* type) {
    int spare = type->bits() < 64 ? 64 - type->bits() : 0;
    put_number(type->width & 1 ? static_cast<int64_t>(operand << spare) >> spare : operand);
}

void overflowed(Undefined* where, Frame frame, const char* operation, uint64_t left, uint64_t right) {
    if (where->type->bits() > 64 || !begin_report(where, frame, "Overflowed")) return;
    ututil::put(ututil::TEXT), ututil::put_text(operation);
    put_operand(left, where->type), put_operand(right, where->type), put_number(where->type->bits());
    ututil::send();
}

}  // namespace

namespace ututil {

void put(uint64_t word) {
    if (words < MESSAGE_WORDS) ututil_message[words++] = word;
}
void begin(Site site, const char* name) { begin_message(stack_of(place_of(site), THIS_FRAME), name); }
const uint64_t* send() {
    if (awake && awake->parked) share_time_at_call();
    hand_over_registers();
    if (ututil_tape.next) {
        if (ututil_tape.logged == ututil_tape.limit) call_machine(CATCH_UP);
        auto* logged = reinterpret_cast<uint64_t*>(ututil_log);
        if (const uint64_t* reply = play(ututil_message, words, logged, accesses * sizeof(Access) / 8)) return accesses = 0, reply;
    }
    return call_machine(words), ututil_reply;
}
void post() {
    if (!is_register_call(reinterpret_cast<const char*>(ututil_message[1]))) return void(send());
    if (!has_room_for_register_call(words)) hand_over_registers(), make_room_for_register_call(words);
    log_register_call(ututil_message, words, address_word, core->ub);
}
void close_registers() { ututil_registers.closes = ututil_registers.count != 0; }
void put_register(const char* kind, int line, int number, int part, bool is_new, const char* dtype, int width) {
    put_all(RECORD, &"RegisterName", &"kind, line, number, part, is_new, dtype, width", TEXT, kind, SIGNED, line, SIGNED, number,
            SIGNED, part, BOOLEAN, is_new, DTYPE, dtype, SIGNED, width);
}
void put_pointer(uint64_t address, const char* dtype) {
    put_all(RECORD, &"UbPointer", &"address, dtype", UNSIGNED);
    address_word = address_word ? address_word : words;
    put_all(address, DTYPE, dtype);
}
uint8_t* ub_base() { return awake->ub; }
void take_address(int64_t buffer) {
    if (awake) awake->addressed |= buffer < 0 ? UINT64_MAX : 1ULL << buffer % 64;
}

void load(void* to, const void* from, int size, int buffer, Site site) {
    uint32_t stack = stack_of_access(site, THIS_FRAME);
    record(from, stack, size, buffer, false);
    current_stack = stack;
    move(to, from, size);
    current_stack = 0;
}
void store(void* to, const void* from, int size, int buffer, Site site) {
    uint32_t stack = stack_of_access(site, THIS_FRAME);
    record(to, stack, size, buffer, true);
    current_stack = stack;
    move(to, from, size);
    current_stack = 0;
}

}  // namespace ututil

extern "C" void ututil_call_entry(void** arguments);

// A debugger breaks here; the next call is the kernel's entry.
EXPORT __attribute__((noinline)) void ututil_enter_kernel() { __asm__ volatile(""); }

// From another thread: stop the running core at its next call or access. All memory now counts as shared, so
// that the hooks need no further test. A loop that touches no memory takes a SIGTRAP as well.
EXPORT void ututil_interrupt() {
    interrupted = true;
    __sync_synchronize();
    arena_start = 0, arena_size = UINT64_MAX;
}

extern "C" char* __tls_get_addr(const size_t* module_and_offset);

// A thread runs one core after another, and each must find this library's thread_local variables as new.
static int renew_thread_locals(dl_phdr_info* library, size_t, void*) {
    const ElfW(Phdr)* locals = nullptr;
    bool is_this = false;
    for (auto* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
        uint64_t offset = reinterpret_cast<uint64_t>(&awake) - library->dlpi_addr - part->p_vaddr;
        is_this |= part->p_type == PT_LOAD && offset < part->p_memsz;
        if (part->p_type == PT_TLS) locals = part;
    }
    if (!is_this) return 0;
    const size_t start[] = {library->dlpi_tls_modid, 0};
    char* block = __tls_get_addr(start);
    fill(block, 0, locals->p_memsz);
    move(block, reinterpret_cast<void*>(library->dlpi_addr + locals->p_vaddr), locals->p_filesz);
    return 1;
}

// Runs one core. Returns 0, -1 if the machine stopped it, or the number of the signal that killed it.
EXPORT int ututil_run(Machine machine, void** arguments, uint8_t* ub, uint64_t start, uint64_t size) {
    dl_iterate_phdr(renew_thread_locals, nullptr);
    alignas(16) char spare[1 << 16];  // for the handler, should the kernel overflow its stack
    stack_t stack = {}, earlier_stack;
    stack.ss_sp = spare, stack.ss_size = sizeof spare;
    sigaltstack(&stack, &earlier_stack);
    arena_start = start, arena_size = size, current_stack = 0, interrupted = false;
    Core self = {machine, ub, __builtin_frame_address(0)};
    core = awake = &self;
    int outcome = sigsetjmp(self.exit, 1);
    if (outcome == 0) {
        self.in_kernel = true;
        ututil_call_entry(arguments);
        if (self.parked) finish_threads();
    }
    ututil_crash[2] = accesses, accesses = 0, ututil_addressed = self.addressed;
    core = awake = nullptr;
    sigaltstack(&earlier_stack, nullptr);
    return outcome;
}

#define ACCESS_HOOKS(size)                                                                      \
    void __tsan_read##size(void* at) { record_raw(at, THIS_FRAME, size, false); }                   \
    void __tsan_write##size(void* at) { record_raw(at, THIS_FRAME, size, true); }                   \
    void __tsan_unaligned_read##size(void* at) { record_packed(at, THIS_FRAME, size, false); }      \
    void __tsan_unaligned_write##size(void* at) { record_packed(at, THIS_FRAME, size, true); }
#define COPY_HOOK(name)                                                    \
    void* name(void* to, const void* from, size_t size) {                  \
        record_raw(from, THIS_FRAME, size, false), record_raw(to, THIS_FRAME, size, true); \
        return move(to, from, size), to;                                   \
    }
#define FILL_HOOK(name)                                                              \
    void* name(void* to, int value, size_t size) {                                   \
        record_raw(to, THIS_FRAME, size, true);                                          \
        fill(to, value, size);                                                       \
        return to;                                                                   \
    }

extern "C" {
ACCESS_HOOKS(1) ACCESS_HOOKS(2) ACCESS_HOOKS(4) ACCESS_HOOKS(8) ACCESS_HOOKS(16)
void __tsan_read_range(void* at, size_t size) { record_range(at, THIS_FRAME, size, false); }
void __tsan_write_range(void* at, size_t size) { record_range(at, THIS_FRAME, size, true); }
// Compilers copy structs through either set of names. These definitions are private to the kernel's library.
COPY_HOOK(__tsan_memcpy) COPY_HOOK(__tsan_memmove) FILL_HOOK(__tsan_memset)
COPY_HOOK(memcpy) COPY_HOOK(memmove) FILL_HOOK(memset)
void __ubsan_handle_add_overflow(Undefined* where, uint64_t a, uint64_t b) { overflowed(where, THIS_FRAME, "+", a, b); }
void __ubsan_handle_sub_overflow(Undefined* where, uint64_t a, uint64_t b) { overflowed(where, THIS_FRAME, "-", a, b); }
void __ubsan_handle_mul_overflow(Undefined* where, uint64_t a, uint64_t b) { overflowed(where, THIS_FRAME, "*", a, b); }
void __ubsan_handle_negate_overflow(Undefined* where, uint64_t a) { overflowed(where, THIS_FRAME, "-", 0, a); }
void __ubsan_handle_divrem_overflow(Undefined*, uint64_t, uint64_t divisor) { quotient_overflows = divisor; }  // the division itself then traps
void __ubsan_handle_shift_out_of_bounds(Undefined* where, uint64_t, uint64_t distance) {
    if (!begin_report(where, THIS_FRAME, "ShiftedTooFar")) return;
    put_operand(distance, where->second_type), put_number(where->type->bits());
    ututil::send();
}
void __ubsan_handle_out_of_bounds(Undefined* where, uint64_t index) {
    if (!begin_report(where, THIS_FRAME, "IndexedOutside")) return;
    put_operand(index, where->second_type), ututil::put(ututil::TEXT), ututil::put_text(where->type->name);
    put_number(where->column);
    ututil::send();
}
void __ubsan_handle_implicit_conversion(Undefined* where, uint64_t given, uint64_t kept) {
    const Type* narrow = where->second_type;
    if (narrow->width & 1 || narrow->bits() > 16 || where->type->bits() > 64) return;
    if (!begin_report(where, THIS_FRAME, "Wrapped")) return;
    put_operand(given, where->type), put_operand(kept, narrow), put_number(narrow->bits());
    ututil::send();
}
void __ubsan_handle_missing_return(Undefined* where) {
    begin_message(stack_of(place_of({where->file, static_cast<int>(where->line)}), THIS_FRAME), "EndedWithoutReturn");
    ututil::send();
}
// A kernel that includes <cassert> gets the C library's assert, which would end the whole process.
void __assert_fail(const char* condition, const char* file, unsigned line, const char*) {
    begin_message(stack_of(place_of({file, static_cast<int>(line)}), THIS_FRAME), "ascendc_assert");
    ututil::put(ututil::BOOLEAN), ututil::put(false), ututil::put(ututil::TEXT), ututil::put_text(condition);
    ututil::send();
}
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_update(void*, void*) {}
void __tsan_vptr_read(void*) {}
}

#include "simt/runtime.h"
