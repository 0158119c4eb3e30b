// The lock of OpenCL 1.x, with its critical section inside the loop.
// launch: 600/1 600/8 600/100 600/600
kernel void test(volatile global long *out, volatile global int *lock) {
    for (bool is_done = false; !is_done;) {
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            out[0]++;
            out[1] += get_global_id(0);
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
            is_done = true;
        }
    }
}
