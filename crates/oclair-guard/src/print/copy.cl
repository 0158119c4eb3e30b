OCLAIR_COLD void oclair_copy_TARGET_SOURCE(
    OCLAIR_SITE_PARAMETERS, TARGET uchar *base, OCLAIR_PLACE_PARAMETERS,
    SOURCE uchar *from, uint from_object, long from_offset, ulong from_extent, ulong from_lead,
    long from_inner, long from_inner_offset, ulong bytes, uint alignment
) {
    oclair_word data[16];
    uint piece = oclair_piece(bytes, alignment);
    for (ulong at = 0; at < bytes; at += piece) {
        uint shape = min(alignment, piece) << 8 | (uint)min(bytes - at, (ulong)piece);
        oclair_read_SOURCE(
            OCLAIR_SITE(0), from, from_object, from_offset + at, from_extent, from_lead,
            from_inner, from_inner_offset + at, shape, data);
        oclair_write_TARGET(OCLAIR_SITE(0), base, object, offset + at, extent, lead, inner, inner_offset + at, shape, data);
    }
}
