// Saved with a byte-order mark, CRLF, Latin-1 (é) and no last line break.
#ifndef REAL3
#define REAL3 float3
#endif
typedef REAL3 real3;