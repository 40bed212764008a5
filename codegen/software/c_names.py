"""The names that C and C++ have a use for. A C header may be read as C++, so both avoid them all."""

import re

from bittrue.base.identifiers import words

KEYWORDS = words(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue contract_assert
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if
    inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public
    register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast std struct
    switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile wchar_t while xor xor_eq"""
)
# Of the headers that the code includes, of those that often stand beside them, and of compilers.
MACROS = words(
    """BUFSIZ DOMAIN EDOM EOF ERANGE FILE HUGE I INFINITY MAXFLOAT NAN NFDBITS NULL OVERFLOW PLOSS SING TLOSS UNDERFLOW
    WCONTINUED WEXITED WIN32 WNOHANG WNOWAIT WSTOPPED WUNTRACED L_ctermid L_cuserid L_tmpnam P_tmpdir complex errno
    i386 imaginary linux math_errhandling noreturn stderr stdin stdout sun unix"""
)
FAMILIES = re.compile(
    r"(DBL|DECIMAL|EXIT|FD|FILENAME|FLT\d*X?|FOPEN|FP|HUGE|LDBL|MATH|MB|PTRDIFF|RAND|RENAME|SEEK|SIG_ATOMIC|SIZE|TMP"
    r"|U?INT(_LEAST|_FAST)?(\d*|MAX|PTR)|WCHAR|WINT)_[A-Z0-9_]+"
    r"|M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_2|PI_4|1_PI|2_PI|2_SQRTPI|SQRT2|SQRT1_2)(f\w*|l)?"
    r"|(BIG|LITTLE|PDP)_ENDIAN|BYTE_ORDER|SNAN(F\w*|L)?"
    r"|u?int\d+_t|(wrapping_(add|sub|mul)|bit_(and|or|xor)|shift_(left|right))_(8|16|32|64)"  # which the code uses
)
CALLED = words("fabs fabsf floor floorf sqrt sqrtf memcpy memset exponent_of power_of_two to_int32")
# A file with one of these names would hide the system's from the compiler.
SYSTEM_HEADERS = words(
    """alloca assert complex ctype endian errno features fenv float inttypes limits locale malloc math memory setjmp
    signal stdarg stdbool stddef stdint stdio stdlib string strings tgmath threads time unistd wchar"""
)
