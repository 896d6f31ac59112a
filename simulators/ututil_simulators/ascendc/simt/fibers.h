// Stacks for threads. A thread that never waits gives its stack to the next, so most launches use one.
#pragma once

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "log.h"

namespace ututil::simt {
namespace {

constexpr uint64_t FIBER_BYTES = 256 << 10, GUARD_BYTES = 64 << 10;
// Each guard splits a mapping, of which a process may have about 65,000. Only cores that wait for others need more stacks.
constexpr uint32_t MOST_GUARDS = 4096;

// It lies at the top of its own stack.
struct Fiber {
    jmp_buf context;
    const void* outermost;  // the frame at which call stacks end
    Fiber *next_idle, *next_made;
};
Fiber *idle_fibers, *made_fibers;

// swapcontext would make a system call each time.
__attribute__((noinline)) void switch_context(jmp_buf from, jmp_buf to) {
    if (!_setjmp(from)) _longjmp(to, 1);
}

// Leaves `from`, and runs `start` on a new stack, where it finds its fiber in `made_fibers`. False without memory.
__attribute__((noinline)) bool start_fiber(jmp_buf from, void (*start)()) {
    char* pages = reserve<char>(FIBER_BYTES);
    if (!pages) return false;
    static uint32_t made;
    if (made++ < MOST_GUARDS) mprotect(pages, GUARD_BYTES, PROT_NONE);
    Fiber* fiber = reinterpret_cast<Fiber*>(pages + FIBER_BYTES) - 1;
    fiber->next_made = made_fibers, made_fibers = fiber;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = pages, context.uc_stack.ss_size = FIBER_BYTES - sizeof(Fiber), context.uc_link = nullptr;
    makecontext(&context, start, 0);
    if (!_setjmp(from)) setcontext(&context);
    return true;
}

__attribute__((destructor)) void release_memory() {
    while (Fiber* fiber = made_fibers) made_fibers = fiber->next_made, munmap(reinterpret_cast<char*>(fiber + 1) - FIBER_BYTES, FIBER_BYTES);
    if (log) munmap(log, sizeof(Log));
}

}  // namespace
}  // namespace ututil::simt
