/* Each inclusion redefines `assert` for the current state of NDEBUG. */
void __assert_fail(const char *expression, const char *file, unsigned line, const char *function);

#ifdef NDEBUG
#define assert(condition) ((void) 0)
#else
#define assert(condition) ((condition) ? (void) 0 : __assert_fail(#condition, __FILE__, __LINE__, __func__))
#endif
#define static_assert _Static_assert
