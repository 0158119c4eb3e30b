kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    out[i] = in[i];
}
