// The two library functions that the kernels call, and that the compiler may call for them.

#include <stddef.h>

typedef unsigned char chunk __attribute__((vector_size(16), aligned(1), may_alias));

void *memset(void *dst, int value, size_t count) {
  unsigned char *to = dst;
  for (const chunk repeated = (chunk){0} + (unsigned char)value; count >= sizeof(chunk); count -= sizeof(chunk)) {
    *(chunk *)to = repeated;
    to += sizeof(chunk);
  }
  while (count-- > 0) {
    *to++ = (unsigned char)value;
  }
  return dst;
}

void *memcpy(void *dst, const void *src, size_t count) {
  unsigned char *to = dst;
  const unsigned char *from = src;
  for (; count >= sizeof(chunk); count -= sizeof(chunk)) {
    *(chunk *)to = *(const chunk *)from;
    to += sizeof(chunk), from += sizeof(chunk);
  }
  while (count-- > 0) {
    *to++ = *from++;
  }
  return dst;
}
