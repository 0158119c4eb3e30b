// The code that runs only when a quick check has failed. The macros that it leaves undefined are those of `abi.rs`.

#ifdef __clang__
#define OCLAIR_LIKELY(condition) __builtin_expect(!!(condition), 1)
#else
#define OCLAIR_LIKELY(condition) (condition)
#endif
// LLVM moves a constant argument into a static function, and PoCL crashes if that is the address of a local variable.
#if OCLAIR_IS_CPU
#define OCLAIR_COLD __attribute__((noinline))
#else
#define OCLAIR_COLD static __attribute__((noinline))
#endif
#define OCLAIR_INLINE static inline __attribute__((always_inline))

typedef uint __attribute__((may_alias)) oclair_word;

// The global id, and then the low half of the linear id.
OCLAIR_INLINE ulong4 oclair_item(void) {
    ulong4 id = (ulong4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    uint row = (uint)(id.z - get_global_offset(2)) * (uint)get_global_size(1) + (uint)(id.y - get_global_offset(1));
    id.w = row * (uint)get_global_size(0) + (uint)(id.x - get_global_offset(0));
    return id;
}

#if OCLAIR_HAS_SIGNAL
#define OCLAIR_FAULTS_PARAMETERS global uint *faults, global uint *signal
#define OCLAIR_FAULTS faults, signal
#else
#define OCLAIR_FAULTS_PARAMETERS global uint *faults
#define OCLAIR_FAULTS faults
#endif

// A compiler for processors copies every function that asks for an id into each of its callers.
#if OCLAIR_IS_CPU
#define OCLAIR_SITE_PARAMETERS OCLAIR_FAULTS_PARAMETERS, uint key, ulong4 item
#define OCLAIR_SITE(step) OCLAIR_FAULTS, key + (step), item
#define OCLAIR_ITEM item
#define OCLAIR_STEP OCLAIR_COLD
#else
#define OCLAIR_SITE_PARAMETERS OCLAIR_FAULTS_PARAMETERS, uint key
#define OCLAIR_SITE(step) OCLAIR_FAULTS, key + (step)
#define OCLAIR_ITEM oclair_item()
// On a GPU each level of calls costs the whole kernel registers.
#define OCLAIR_STEP OCLAIR_INLINE
#endif

// Counts a fault. Each record has one writer, so there is no lock for the lanes of a warp to wait for.
OCLAIR_STEP void oclair_record(OCLAIR_SITE_PARAMETERS, ulong a, ulong b, ulong c, ulong d, ulong e) {
    uint start = key * 0x9e3779b1u >> 16, position = start, owner;
#pragma unroll 1
    do owner = atomic_cmpxchg(faults + OCLAIR_SLOTS_START / 4 + position % OCLAIR_SLOTS * 4, 0u, key);
    while (owner != 0 && owner != key && ++position != start + OCLAIR_SLOTS);
    if (owner != 0 && owner != key) {
        atomic_xchg(faults + 1, 1u);
        return;
    }
    position %= OCLAIR_SLOTS;
    global uint *slot = faults + OCLAIR_SLOTS_START / 4 + position * 4;
    if (atomic_add(slot + 1, 1u) == UINT_MAX) atomic_add(slot + 2, 1u);
    uint rank = ~(uint)OCLAIR_ITEM.w;
    if (atomic_max(slot + 3, rank) >= rank && owner != 0) return;

    uint sequence = atomic_add(faults, 1u);
#if OCLAIR_HAS_SIGNAL
    if (sequence == 0 && signal) *signal = 1;
#endif
    if (owner != 0 && sequence >= OCLAIR_LOG_RECORDS) return;
    if (owner != 0) position = OCLAIR_SLOTS + sequence;
    global ulong *record = (global ulong *)(faults + OCLAIR_RECORDS_START / 4) + position * OCLAIR_RECORD_WORDS;
    record[0] = (ulong)sequence << 32 | key;
    record[1] = OCLAIR_ITEM.x, record[2] = OCLAIR_ITEM.y, record[3] = OCLAIR_ITEM.z;
    record[4] = a, record[5] = b, record[6] = c, record[7] = d, record[8] = e;
}

// For a kernel with so many checks that a copy for each would take long to compile.
OCLAIR_COLD void oclair_call_record(OCLAIR_SITE_PARAMETERS, ulong a, ulong b, ulong c, ulong d, ulong e) {
    oclair_record(OCLAIR_SITE(0), a, b, c, d, e);
}

#define OCLAIR_PLACE_PARAMETERS uint object, long offset, ulong extent, ulong lead, long inner, long inner_offset
#define OCLAIR_PLACE object, offset, extent, lead, inner, inner_offset
#define OCLAIR_BYTES(shape) ((shape) & 0xff)
#define OCLAIR_ALIGNMENT(shape) ((shape) >> 8 & 0xff)

enum { OCLAIR_DROP, OCLAIR_AS_IT_IS, OCLAIR_BY_BYTES };

// Records the most serious fault of an access, if it has one, and says how to carry it out.
OCLAIR_STEP int oclair_check(OCLAIR_SITE_PARAMETERS, ulong base, OCLAIR_PLACE_PARAMETERS, uint shape) {
    ulong bytes = OCLAIR_BYTES(shape), size = (extent & OCLAIR_SIZE) + lead, start = (ulong)offset + lead;
    ulong inner_size = (ulong)inner >> OCLAIR_INNER_ID_BITS;
    bool is_outside = bytes > size || start > size - bytes;
    bool leaves_inner = inner != 0 && (bytes > inner_size || (ulong)inner_offset > inner_size - bytes);
    bool may_not_read = (shape & OCLAIR_READS) && (extent & OCLAIR_UNREADABLE);
    bool may_not_write = (shape & OCLAIR_WRITES) && (extent & OCLAIR_UNWRITABLE);
    bool is_misaligned = ((base + (ulong)offset) & (OCLAIR_ALIGNMENT(shape) - 1)) != 0;

    if (is_outside || leaves_inner || may_not_read || may_not_write || is_misaligned) {
        uint error = extent & OCLAIR_IS_NULL ? OCLAIR_NULL_POINTER
            : is_outside || leaves_inner ? OCLAIR_OUT_OF_BOUNDS
            : may_not_read || may_not_write ? OCLAIR_FORBIDDEN : OCLAIR_MISALIGNED;
        if (error == OCLAIR_FORBIDDEN && may_not_read) shape &= ~OCLAIR_WRITES;
        if (leaves_inner) shape |= OCLAIR_LEAVES_INNER;
        ulong last = leaves_inner ? (ulong)inner_offset : base - lead;
        oclair_record(OCLAIR_SITE(error), (ulong)object << 32 | shape, start, size, inner, last);
    }
    bool is_refused = OCLAIR_IS_STRICT ? may_not_read || may_not_write : may_not_write && (extent & OCLAIR_IS_CONSTANT);
    return is_outside || is_refused ? OCLAIR_DROP : is_misaligned ? OCLAIR_BY_BYTES : OCLAIR_AS_IT_IS;
}

OCLAIR_COLD int oclair_check_atomic(OCLAIR_SITE_PARAMETERS, ulong base, OCLAIR_PLACE_PARAMETERS, uint shape) {
    return oclair_check(OCLAIR_SITE(0), base, OCLAIR_PLACE, shape);
}

// A copy is checked in pieces of this size, as on the virtual device.
static uint oclair_piece(ulong bytes, uint alignment) {
    return (bytes | alignment) & 1 ? 16 : (bytes | alignment) & 2 ? 32 : 64;
}

// The bytes of an object in which an access needs no further check.
static ulong oclair_room(ulong extent, ulong forbidden, ulong base, ulong alignment) {
    return ((extent & forbidden) | (base & (alignment - 1))) != 0 ? 0 : extent & OCLAIR_SIZE;
}

// At how many offsets an access fits.
static ulong oclair_starts(ulong room, ulong bytes) {
    return room < bytes ? 0 : room - (bytes - 1);
}

// How badly an object fits an address. Of two views of one buffer, the one that allows more fits better.
static ulong oclair_misfit(ulong address, ulong base, ulong extent, ulong lead) {
    ulong size = (extent & OCLAIR_SIZE) + lead, start = address - base + lead;
    ulong distance = start < size ? 0 : min(-start, start - size + 1);
    return (extent & OCLAIR_IS_NULL) || distance > 4096 ? ULONG_MAX : 2 * distance + (extent > OCLAIR_SIZE);
}

// Of the allocations in a table, the one that fits an address best.
static uint oclair_search(const global ulong *list, ulong address) {
    uint low = 0, high = (uint)list[0];
    while (high - low > 1) {
        uint middle = low + (high - low) / 2;
        if (list[1 + 2 * (ulong)middle] <= address) low = middle;
        else high = middle;
    }
    const global ulong *entry = list + 1 + 2 * (ulong)low;
    if (high >= list[0]) return low;
    return oclair_misfit(address, entry[2], entry[3], 0) < oclair_misfit(address, entry[0], entry[1], 0) ? high : low;
}
