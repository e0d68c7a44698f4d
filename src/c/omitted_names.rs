//! The functions and macros of ISO C and POSIX that the built-in headers omit.

use wildmatch::WildMatch;

/// Each header with its names, in which `*` and `?` are wildcards.
const OMITTED_NAMES: [(&str, &str); 10] = [
    ("ctype.h", "isascii toascii"),
    ("errno.h", "EAGAIN EBADF EBUSY EEXIST EFAULT EILSEQ EINTR ENODEV ENOSPC ENOSYS ENOTSUP EOVERFLOW EPIPE ETIMEDOUT"),
    ("float.h", "DBL_* DECIMAL_DIG FLT_* LDBL_*"),
    ("inttypes.h", "SCN* imaxabs imaxdiv strto?max"),
    ("limits.h", "MB_LEN_MAX NAME_MAX PATH_MAX SSIZE_MAX"),
    (
        "math.h",
        "FP_* HUGE_VAL? M_1_PI M_2_PI M_2_SQRTPI M_LN10 M_LN2 M_LOG10E M_LOG2E M_PI_2 M_PI_4 M_SQRT1_2 acosh asinh \
         atanh erf erfc expm1 fdim fma fpclassify frexpf ilogb isfinite isgreater isgreaterequal isless islessequal \
         islessgreater isnormal isunordered ldexpf lgamma llrint llround log1p logb lrint lroundf modff nan nearbyint \
         nextafter nexttoward remainder remquo rint scalbln scalbn signbit tgamma",
    ),
    (
        "stdio.h",
        "FILENAME_MAX FOPEN_MAX L_tmpnam TMP_MAX clearerr dprintf fdopen fgetpos fileno freopen fsetpos getdelim \
         getline pclose popen remove rename tmpfile tmpnam vfscanf vscanf vsscanf",
    ),
    (
        "stdlib.h",
        "MB_CUR_MAX _Exit alloca at_quick_exit div drand48 ldiv lldiv mblen mbstowcs mbtowc mkstemp posix_memalign \
         putenv quick_exit rand_r random realpath setenv srand48 srandom strtold system unsetenv wcstombs wctomb",
    ),
    ("string.h", "bzero memccpy stpcpy stpncpy strcoll strerror_r strsep strsignal strtok_r strxfrm"),
    (
        "time.h",
        "CLOCK_* TIME_UTC asctime clock_gettime ctime gmtime gmtime_r localtime localtime_r mktime nanosleep \
         strftime timespec_get",
    ),
];

/// Returns the standard header that should declare `name`, if the built-in one does not.
pub fn find_omitting_header(name: &str) -> Option<&'static str> {
    let is_listed = |&(header, patterns): &(&str, &str)| {
        // A math function has variants for `float` and `long double`.
        let stem = name.strip_suffix(['f', 'l']).filter(|_| header == "math.h");
        // No pattern starts with a wildcard, so the first character rejects most without compiling them.
        let mut candidates = patterns.split(' ').filter(|pattern| name.starts_with(&pattern[..1]));
        candidates.any(|pattern| WildMatch::new(pattern).matches(name) || stem == Some(pattern))
    };
    OMITTED_NAMES.into_iter().find(is_listed).map(|(header, _)| header)
}
