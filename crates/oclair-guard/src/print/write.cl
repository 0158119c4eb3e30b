// Checks a write to SPACE memory, and carries it out if it may.
OCLAIR_STEP void oclair_write_SPACE(
    OCLAIR_SITE_PARAMETERS, SPACE uchar *base, OCLAIR_PLACE_PARAMETERS, uint shape, private oclair_word *data
) {
    int how = oclair_check(OCLAIR_SITE(0), (ulong)base, OCLAIR_PLACE, shape | OCLAIR_WRITES);
    if (how == OCLAIR_AS_IT_IS && ((OCLAIR_BYTES(shape) | OCLAIR_ALIGNMENT(shape)) & 3) == 0) {
#pragma unroll 1
        for (uint i = 0; i < OCLAIR_BYTES(shape) / 4; i++) ((volatile SPACE oclair_word *)(base + offset))[i] = data[i];
    } else if (how != OCLAIR_DROP) {
#pragma unroll 1
        for (uint i = 0; i < OCLAIR_BYTES(shape); i++) ((volatile SPACE uchar *)(base + offset))[i] = ((private uchar *)data)[i];
    }
}

OCLAIR_COLD void oclair_zero_SPACE(
    OCLAIR_SITE_PARAMETERS, SPACE uchar *base, OCLAIR_PLACE_PARAMETERS, ulong bytes, uint alignment
) {
    oclair_word data[16] = {0};
    uint piece = oclair_piece(bytes, alignment);
    for (ulong at = 0; at < bytes; at += piece) {
        uint shape = min(alignment, piece) << 8 | (uint)min(bytes - at, (ulong)piece);
        oclair_write_SPACE(OCLAIR_SITE(0), base, object, offset + at, extent, lead, inner, inner_offset + at, shape, data);
    }
}
