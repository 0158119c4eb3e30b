#define SCALE (FACTOR * 1.0f)
