#pragma once
#include <stddef.h>

size_t hamming(const unsigned char *a, const unsigned char *b, size_t size);
