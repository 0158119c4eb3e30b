kernel void scale(const global float *from, global float *to, float by) {
    to[get_global_id(0)] = from[get_global_id(0)] * by;
}
