// Members under `#pragma pack` are read and written at odd addresses without a finding.
// launch: 1/1
#pragma pack(1)
typedef struct { char tag; int a[2]; short2 s; } Packed;

kernel void test(global long *out, global Packed *records) {
    records[1] = (Packed){1, {2, 3}, (short2)(4, 5)};
    records[1].a[1] += 4;
    records[1].s.y++;
    out[0] = ((global char *)records)[18];
    out[1] = records[1].s.y;
}
