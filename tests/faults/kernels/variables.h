// The kernel's own variables and pointers, and the modes that it leaves behind.

KERNEL(element_past_its_buffer) {
    LocalTensor<float> small = job.Buffer(8), next = job.Buffer(8);
    small.SetSize(4);
    small(faulty ? 8 : 7) = 1;  // error: out-of-bounds
    DoAll(job);
}

KERNEL(raw_pointer_walks_into_the_next_buffer) {
    LocalTensor<float> small = job.Buffer(8), next = job.Buffer(8);
    __ubuf__ float* element = (__ubuf__ float*)small.GetPhyAddr();
    for (int32_t i = 0; i < 8 + faulty; i++) element[i] = 1;  // warning: out-of-bounds
    DoAll(job);
}

KERNEL(pointer_into_ub_lacks_its_address_space) {
    LocalTensor<float> small = job.Buffer(8);
    float* plain = reinterpret_cast<float*>(small.GetPhyAddr());
    auto* sound = reinterpret_cast<__ubuf__ float*>(small.GetPhyAddr());
    if (faulty) plain[0] = 1;  // error: out-of-bounds
    sound[0] = 1;
    DoAll(job);
}

KERNEL(unset_variable_is_a_factor) {
    float factor;
    if (!faulty) factor = 2;
    LocalTensor<float> tile = Load(job, 0, 256);
    Muls(tile, tile, factor, 256);  // warning: uninitialized
    Store(job.z, tile, 256);
}

KERNEL(unset_variable_is_a_count) {
    uint32_t count;
    if (!faulty) count = 256;
    DataCopy(job.Buffer(256), job.x, count);  // error: uninitialized
    DoAll(job);
}

KERNEL(counter_mode_left_on) {
    DoAll(job);
    SetMaskCount();  // warning: invalid-argument
    if (!faulty) SetMaskNorm();
}
