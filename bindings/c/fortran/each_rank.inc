! Includes the file VARIANT for ranks 0 to 6 of one type: three axes of a grid and three extra.
! There, AXES is the rank, COLONS its deferred shape, and PER_AXIS(f) the list f(1),f(2),...

#define AXES 0
#define RANK_TAG _0
#define COLONS
#define PER_AXIS(f)
#include "one_rank.inc"

#define AXES 1
#define RANK_TAG _1
#define COLONS (:)
#define PER_AXIS(f) f(1)
#include "one_rank.inc"

#define AXES 2
#define RANK_TAG _2
#define COLONS (:,:)
#define PER_AXIS(f) f(1),f(2)
#include "one_rank.inc"

#define AXES 3
#define RANK_TAG _3
#define COLONS (:,:,:)
#define PER_AXIS(f) f(1),f(2),f(3)
#include "one_rank.inc"

#define AXES 4
#define RANK_TAG _4
#define COLONS (:,:,:,:)
#define PER_AXIS(f) f(1),f(2),f(3),f(4)
#include "one_rank.inc"

#define AXES 5
#define RANK_TAG _5
#define COLONS (:,:,:,:,:)
#define PER_AXIS(f) f(1),f(2),f(3),f(4),f(5)
#include "one_rank.inc"

#define AXES 6
#define RANK_TAG _6
#define COLONS (:,:,:,:,:,:)
#define PER_AXIS(f) f(1),f(2),f(3),f(4),f(5),f(6)
#include "one_rank.inc"

#undef ELEMENT
#undef TYPE_CODE
#undef TYPE_TAG
