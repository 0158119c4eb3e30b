// Checks a read from SPACE memory, and leaves its bytes or zeros in `data`.
OCLAIR_STEP void oclair_read_SPACE(
    OCLAIR_SITE_PARAMETERS, SPACE uchar *base, OCLAIR_PLACE_PARAMETERS, uint shape, private oclair_word *data
) {
    int how = oclair_check(OCLAIR_SITE(0), (ulong)base, OCLAIR_PLACE, shape | OCLAIR_READS);
    if (how == OCLAIR_AS_IT_IS && ((OCLAIR_BYTES(shape) | OCLAIR_ALIGNMENT(shape)) & 3) == 0) {
#pragma unroll 1
        for (uint i = 0; i < OCLAIR_BYTES(shape) / 4; i++) data[i] = ((volatile SPACE oclair_word *)(base + offset))[i];
        return;
    }
#pragma unroll 1
    for (uint i = 0; i < OCLAIR_BYTES(shape); i++) {
        ((private uchar *)data)[i] = how == OCLAIR_DROP ? 0 : ((volatile SPACE uchar *)(base + offset))[i];
    }
}
