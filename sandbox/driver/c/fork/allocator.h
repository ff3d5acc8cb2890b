#pragma once
#include "../driver.h"

/* A freed block stays with the thread that freed it, so these also bound what can be wasted. */
enum { HEADER_OBJECTS = 256 << 20, ITEM_OBJECTS = 64 << 20 };
void grant_small_objects(size_t bytes);
