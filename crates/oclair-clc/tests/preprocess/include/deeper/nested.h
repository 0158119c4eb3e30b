#include "../once.h"
nested __FILE__ __LINE__;
