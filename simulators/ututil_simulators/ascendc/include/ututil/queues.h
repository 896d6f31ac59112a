// TPipe, TQue and TBuf. Their state lives in the machine; these classes hold its handle.
#pragma once

#include "sync.h"
#include "tensors.h"

// For a pool that the kernel writes itself, with EXTERN_IMPL_BUFPOOL.
#define UTUTIL_PLACED_BY_POOL                                                                                        \
    void InitStartBufHandle(void*, uint8_t, uint32_t, UTUTIL_SITE) { ututil_create(site); }                          \
    template <typename Pool> void InitBufHandle(Pool* pool, uint32_t, void*, uint32_t address, uint32_t length, UTUTIL_SITE) { \
        ututil::call(site, "TBufPool.InitBufHandle", pool->handle_, handle_, address, length);                       \
    }

namespace AscendC {

struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

template <TPosition source, TPosition target, int32_t depth, auto mask = 0>
class TQueBind {
public:
    template <typename T> LocalTensor<T> AllocTensor(UTUTIL_SITE) {
        return ututil::call<TBuffAddr>(site, "TQue.AllocTensor", handle_, ututil::Type<T>{});
    }
    template <typename T> void AllocTensor(LocalTensor<T>& tensor, UTUTIL_SITE) { tensor = AllocTensor<T>(site); }
    template <typename T> bool EnQue(const LocalTensor<T>& tensor, UTUTIL_SITE) {
        return ututil::call<bool>(site, "TQue.EnQue", handle_, tensor);
    }
    template <TPosition from, TPosition to, typename T> bool EnQue(const LocalTensor<T>& tensor, UTUTIL_SITE) {
        return ututil::call<bool>(site, "TQue.EnQue", handle_, tensor, from, to);
    }
    template <typename T = uint8_t> LocalTensor<T> DeQue(UTUTIL_SITE) {
        return ututil::call<TBuffAddr>(site, "TQue.DeQue", handle_, ututil::Type<T>{});
    }
    template <typename T> void DeQue(LocalTensor<T>& tensor, UTUTIL_SITE) {
        if constexpr (depth == 0) ututil::call<TBuffAddr>(site, "TQue.DeQue", handle_, ututil::Type<T>{}, tensor);
        else tensor = DeQue<T>(site);
    }
    template <TPosition from, TPosition to, typename T> LocalTensor<T> DeQue(UTUTIL_SITE) { return DeQue<T>(site); }
    template <typename T> void FreeTensor(const LocalTensor<T>& tensor, UTUTIL_SITE) {
        ututil::call(site, "TQue.FreeTensor", handle_, tensor);
    }
    void FreeAllEvent(UTUTIL_SITE) { ututil::call(site, "TQue.FreeAllEvent", handle_); }
    bool VacantInQue(UTUTIL_SITE) { return ututil::call<bool>(site, "TQue.VacantInQue", handle_); }
    bool HasTensorInQue(UTUTIL_SITE) { return ututil::call<bool>(site, "TQue.HasTensorInQue", handle_); }
    bool HasIdleBuffer(UTUTIL_SITE) { return ututil::call<bool>(site, "TQue.HasIdleBuffer", handle_); }
    int32_t GetTensorCountInQue(UTUTIL_SITE) { return ututil::call<int32_t>(site, "TQue.GetTensorCountInQue", handle_); }

    UTUTIL_PLACED_BY_POOL
    ututil::Handle ututil_create(ututil::Site site) {
        return handle_ = ututil::call<ututil::Handle>(site, "TQueBind", source, target, depth);
    }

private:
    ututil::Handle handle_;
};

// The data path that a TQue at a position stands for.
constexpr TPosition ututil_source(TPosition at) {
    using P = TPosition;
    return at == P::VECIN || at == P::A1 || at == P::B1 || at == P::C1 ? P::GM
           : at == P::A2 ? P::A1 : at == P::B2 ? P::B1 : at == P::C2 || at == P::C2PIPE2GM ? P::C1 : at;
}
constexpr TPosition ututil_target(TPosition at) {
    using P = TPosition;
    return at == P::VECOUT || at == P::CO2 ? P::GM : at == P::CO1 ? P::CO2 : at;
}
template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<ututil_source(position), ututil_target(position), depth, mask> {};

template <TPosition position = TPosition::VECCALC>
class TBuf {
public:
    template <typename T> LocalTensor<T> Get(UTUTIL_SITE) const {
        return ututil::call<TBuffAddr>(site, "TBuf.Get", handle_, ututil::Type<T>{});
    }
    template <typename T> LocalTensor<T> Get(uint32_t count, UTUTIL_SITE) const {
        return ututil::call<TBuffAddr>(site, "TBuf.Get", handle_, ututil::Type<T>{}, count);
    }
    template <typename T> LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset, UTUTIL_SITE) const {
        return ututil::call<TBuffAddr>(site, "TBuf.GetWithOffset", handle_, ututil::Type<T>{}, count, offset);
    }
    // A TBuf answers a queue's calls too, without any synchronisation.
    template <typename T> LocalTensor<T> AllocTensor(UTUTIL_SITE) const { return Get<T>(site); }
    template <typename T> LocalTensor<T> DeQue(UTUTIL_SITE) const { return Get<T>(site); }
    template <typename T> void EnQue(const LocalTensor<T>&) const {}
    template <typename T> void FreeTensor(const LocalTensor<T>&) const {}

    UTUTIL_PLACED_BY_POOL
    ututil::Handle ututil_create(ututil::Site site) { return handle_ = ututil::call<ututil::Handle>(site, "TBuf", position); }

private:
    ututil::Handle handle_;
};

// What TPipe and TBufPool have in common.
class BufferSource {
public:
    template <typename Queue> bool InitBuffer(Queue& queue, uint8_t count, uint32_t length, UTUTIL_SITE) {
        return ututil::call<bool>(site, "TPipe.InitBuffer", handle_, queue.ututil_create(site), count, length);
    }
    template <TPosition position> bool InitBuffer(TBuf<position>& buffer, uint32_t length, UTUTIL_SITE) {
        return ututil::call<bool>(site, "TPipe.InitBuffer", handle_, buffer.ututil_create(site), length);
    }
    template <typename Pool> bool InitBufPool(Pool& pool, uint32_t length, UTUTIL_SITE) {
        return ututil::call<bool>(site, "TPipe.InitBufPool", handle_, pool.handle_, Pool::poolPos, length);
    }
    template <typename Pool> bool InitBufPool(Pool& pool, uint32_t length, BufferSource& shared, UTUTIL_SITE) {
        return ututil::call<bool>(site, "TPipe.InitBufPool", handle_, pool.handle_, Pool::poolPos, length, shared.handle_);
    }
    void Reset(UTUTIL_SITE) { ututil::call(site, "TPipe.Reset", handle_); }

    ututil::Handle handle_;
};

template <TPosition position, uint32_t bufferCount = 4>
class TBufPool : public BufferSource {
public:
    static constexpr TPosition poolPos = position;
    TBufPool(UTUTIL_SITE) { handle_ = ututil::call<ututil::Handle>(site, "TBufPool", bufferCount); }
};

class TPipe;
inline thread_local TPipe* g_tPipePtr = nullptr;
inline TPipe* GetTPipePtr() { return g_tPipePtr; }

class TPipe : public BufferSource {
public:
    TPipe(UTUTIL_SITE) { Init(site); }
    ~TPipe() { if (living == this) living = nullptr; }
    void Init(UTUTIL_SITE) {
        handle_ = ututil::call<ututil::Handle>(site, "TPipe", living != nullptr);
        g_tPipePtr = living = this;
    }
    void Destroy(UTUTIL_SITE) { ututil::call(site, "TPipe.Destroy", handle_), living = nullptr; }

    // Event ids belong to the core, so these work through GetTPipePtr() even before there is a TPipe.
    static TEventID FetchEventID(HardEvent event, UTUTIL_SITE) {
        return ututil::call<TEventID>(site, "TPipe.FetchEventID", ututil::Handle{}, event);
    }
    template <HardEvent event> static TEventID FetchEventID(UTUTIL_SITE) { return FetchEventID(event, site); }
    template <HardEvent event> static TEventID AllocEventID(UTUTIL_SITE) {
        return ututil::call<TEventID>(site, "TPipe.AllocEventID", ututil::Handle{}, event);
    }
    template <HardEvent event> static void ReleaseEventID(TEventID id, UTUTIL_SITE) {
        ututil::call(site, "TPipe.ReleaseEventID", ututil::Handle{}, event, id);
    }

private:
    static inline thread_local TPipe* living = nullptr;
};

template <Hardware hardware = Hardware::UB>
class LocalMemAllocator {
    using P = TPosition;
    static constexpr P positions[8] = {P::GM, P::VECCALC, P::A1, P::A2, P::B2, P::CO1, P::C2, P::C2PIPE2GM};  // clang 14 needs the size

public:
    LocalMemAllocator(UTUTIL_SITE) : handle_(ututil::call<ututil::Handle>(site, "LocalMemAllocator")) {}
    template <TPosition position, typename T> LocalTensor<T> Alloc(uint32_t count, UTUTIL_SITE) {
        return ututil::call<TBuffAddr>(site, "LocalMemAllocator.Alloc", handle_, ututil::Type<T>{}, count, position);
    }
    template <TPosition position, typename T, uint32_t count> LocalTensor<T> Alloc(UTUTIL_SITE) { return Alloc<position, T>(count, site); }
    template <typename T> LocalTensor<T> Alloc(uint32_t count, UTUTIL_SITE) { return Alloc<positions[int(hardware)], T>(count, site); }
    template <typename T, uint32_t count> LocalTensor<T> Alloc(UTUTIL_SITE) { return Alloc<T>(count, site); }
    uint32_t GetCurAddr(UTUTIL_SITE) const { return ututil::call<uint32_t>(site, "LocalMemAllocator.GetCurAddr", handle_); }

private:
    ututil::Handle handle_;
};

template <typename T, TPosition position> bool PopStackBuffer(LocalTensor<T>& tensor, UTUTIL_SITE) {
    tensor = ututil::call<TBuffAddr>(site, "PopStackBuffer", ututil::Type<T>{}, position);
    return true;
}

}  // namespace AscendC

using AscendC::GetTPipePtr;
