kernel void far(global int *out, global int *total) {
    size_t x = get_global_id(0), y = get_global_id(1);
    int cell = y * get_global_size(0) + x;
    out[cell] = cell * 2;
    atomic_add(total, out[cell]);
}
