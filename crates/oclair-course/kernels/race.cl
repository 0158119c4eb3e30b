// Reverses the 64 values of one work-group, by way of local memory.
kernel void reverse(global int *values) {
    local int copy[64];
    size_t me = get_local_id(0);
    copy[me] = values[me];
#ifdef FIXED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    int mirrored = copy[63 - me];
    values[me] = mirrored;
}
