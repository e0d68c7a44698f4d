#pragma once
#include <stddef.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647

typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
typedef struct { long long quot, rem; } lldiv_t;

void *malloc(size_t size), *calloc(size_t count, size_t size), *realloc(void *block, size_t size), free(void *block);
void *aligned_alloc(size_t alignment, size_t size);
void exit(int status), abort(void);
int atexit(void (*handler)(void));
char *getenv(const char *name);

int abs(int), atoi(const char *), rand(void);
long labs(long), atol(const char *), strtol(const char *text, char **end, int base);
long long llabs(long long), atoll(const char *), strtoll(const char *text, char **end, int base);
unsigned long strtoul(const char *text, char **end, int base);
unsigned long long strtoull(const char *text, char **end, int base);
double atof(const char *), strtod(const char *text, char **end);
float strtof(const char *text, char **end);
void srand(unsigned seed);

void qsort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
void *bsearch(const void *key, const void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
