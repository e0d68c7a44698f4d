/* Included before every translation unit, after which the __INT32_TYPE__ family is defined. */
#define __STDC__ 1
#define __STDC_VERSION__ 201710L
#define __STDC_HOSTED__ 1
#define __STDC_NO_ATOMICS__ 1
#define __STDC_NO_COMPLEX__ 1
#define __STDC_NO_THREADS__ 1
#define __STDC_NO_VLA__ 1

#define __ark32__ 1
#define __ILP32__ 1
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_BIG_ENDIAN__
#define __CHAR_BIT__ 8
#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 4
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 4
#define __INT_MAX__ 0x7fffffff
#define __LONG_MAX__ 0x7fffffffL
#define __LONG_LONG_MAX__ 0x7fffffffffffffffLL

/* Alternate spellings, and keywords that have no effect. */
#define __alignof__ _Alignof
#define __const const
#define __extension__
#define __inline inline
#define __inline__ inline
#define __restrict restrict
#define __restrict__ restrict
#define __typeof typeof
#define __typeof__ typeof
#define __volatile__ volatile
#define __FUNCTION__ __func__
#define __PRETTY_FUNCTION__ __func__
#define _Noreturn

/* As in GCC's trees, the functions take the address of the list. */
typedef char *__builtin_va_list;
void __builtin_va_start(char **, int), __builtin_va_end(char **), __builtin_va_copy(char **, char *);
#define __builtin_va_start(list, last) __builtin_va_start(&(list), 0)
#define __builtin_va_end(list) __builtin_va_end(&(list))
#define __builtin_va_copy(list, source) __builtin_va_copy(&(list), source)

/* Each expands to a libgcc call. */
int __builtin_clz(unsigned), __builtin_clzl(unsigned long), __builtin_clzll(unsigned long long);
int __builtin_ctz(unsigned), __builtin_ctzl(unsigned long), __builtin_ctzll(unsigned long long);
int __builtin_ffs(int), __builtin_ffsl(long), __builtin_ffsll(long long);
int __builtin_parity(unsigned), __builtin_parityl(unsigned long), __builtin_parityll(unsigned long long);
int __builtin_popcount(unsigned), __builtin_popcountl(unsigned long), __builtin_popcountll(unsigned long long);
unsigned __builtin_bswap32(unsigned);
unsigned long long __builtin_bswap64(unsigned long long);

#define __builtin_bswap16(value) ((unsigned short) (__builtin_bswap32(value) >> 16))
#define __builtin_expect(value, expected) ((void) (expected), (long) (value))
#define __builtin_offsetof(type, member) ((__SIZE_TYPE__) &((type *) 0)->member)
