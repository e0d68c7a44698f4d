#pragma once
#include <stddef.h>

#define CLOCKS_PER_SEC 1000000L

typedef long clock_t, time_t;
struct tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; };
struct timespec { time_t tv_sec; long tv_nsec; };

clock_t clock(void);
time_t time(time_t *);
double difftime(time_t end, time_t start);
