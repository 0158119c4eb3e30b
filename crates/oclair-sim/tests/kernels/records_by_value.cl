// Each work-item and each call gets a copy of its own.
// launch: 600/1 600/3 600/100 600/600
typedef struct { uchar tag; ushort pair[2]; uchar bytes[1000]; ulong last; } Large;
typedef struct { uchar2 low; uint high; } Small;

Large changed(Large large, int at) {
    large.bytes[at] = 0;
    return large;
}

kernel void test(global long *out, Large large, Small small, const Large fixed) {
    int id = get_global_id(0);
    large.bytes[id]++;
    small.high += id;
    barrier(CLK_LOCAL_MEM_FENCE);
    Large copy = changed(changed(large, id + 1), id + 2);
    atom_add(&out[0], large.bytes[id] == (uchar)(id + 8) && large.bytes[id + 1] == (uchar)(id + 8));
    atom_add(&out[1], copy.bytes[id] == large.bytes[id] && !copy.bytes[id + 1] && !copy.bytes[id + 2]);
    atom_add(&out[2], small.low.y == 2 && small.high == 0x08070605 + id && copy.last == 0xf8f7f6f5f4f3f2f1);
    atom_add(&out[3], fixed.bytes[id] == (uchar)(id + 7) && fixed.pair[1] == 0x0605);
}
