kernel void add(const global float *a, constant float *b, global float *sum) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}

kernel void increase(global int *x, int by) { x[get_global_id(0)] += by; }

kernel void copy(const global int *from, global int *to) { to[get_global_id(0)] = from[get_global_id(0)]; }

kernel void sizes(global uint *out) {
    for (uint axis = 0; axis < 3; axis++)
        if (get_global_id(axis) != get_global_offset(axis)) return;
    out[0] = get_work_dim();
    for (uint axis = 0; axis < 3; axis++) {
        out[1 + axis] = get_global_size(axis);
        out[4 + axis] = get_local_size(axis);
        out[7 + axis] = get_global_offset(axis);
    }
}

__attribute__((reqd_work_group_size(4, 1, 1))) kernel void reverse(global int *x, local int *scratch) {
    scratch[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = scratch[3 - get_local_id(0)];
}

kernel void is_null(const global int *maybe, global int *answer) { *answer = maybe == 0; }

kernel void follow(global ulong *links) { links[1] = *(global ulong *)links[0]; }
