// The built-ins that lower to operations of their own, for the text form's round trip.

kernel void images(read_only image2d_t in, write_only image2d_t out, sampler_t sampler, global int *sizes) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, sampler, convert_float2(at)));
    sizes[0] = get_image_width(in) + get_image_channel_order(in) + get_image_channel_data_type(in);
}

kernel void collectives(global float *data, local float *tile, int count) {
    event_t event = async_work_group_copy(tile, data, count, 0);
    wait_group_events(1, &event);
    for (int i = 0; i < count; i++) {
        data[i] = work_group_reduce_add(tile[i]) + work_group_broadcast(tile[0], i) + sub_group_reduce_max(i);
    }
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    printf("%v2f %ld\n", (float2)(sin(data[0]), 1.0f), 1L / count);
}
