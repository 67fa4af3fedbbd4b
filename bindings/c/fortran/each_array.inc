! Includes the file VARIANT once for each type and rank of array that a field can have.
! There, ELEMENT is the type, TYPE_CODE its constant, and NAMED(verb) a name such as verb_r64_3.
#define NAMED(verb) JOIN(JOIN(verb,TYPE_TAG),RANK_TAG)

#define ELEMENT real(c_double)
#define TYPE_CODE seamline_real64
#define TYPE_TAG _r64
#include "each_rank.inc"

#define ELEMENT real(c_float)
#define TYPE_CODE seamline_real32
#define TYPE_TAG _r32
#include "each_rank.inc"

#define ELEMENT integer(c_int64_t)
#define TYPE_CODE seamline_int64
#define TYPE_TAG _i64
#include "each_rank.inc"

#define ELEMENT integer(c_int32_t)
#define TYPE_CODE seamline_int32
#define TYPE_TAG _i32
#include "each_rank.inc"

#define ELEMENT integer(c_int8_t)
#define TYPE_CODE seamline_int8
#define TYPE_TAG _i8
#include "each_rank.inc"

#undef NAMED
#undef VARIANT
