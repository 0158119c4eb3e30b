begin;
#include "include/guarded.h"
#include "include/guarded.h"
#undef GUARDED_H
#include "include/guarded.h" // again
#include "include/half_guarded.h"
#include "include/half_guarded.h"
#include "include/once.h"
#define TEXT(x) #x
#define PATH(name) TEXT(include/deeper/name.h)
#include PATH(nested)
#if __has_include("include/once.h") && !__has_include(<absent/file.h>) && __has_include(PATH(nested))
found;
#endif
