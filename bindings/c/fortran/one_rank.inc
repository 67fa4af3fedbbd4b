! Includes the file VARIANT for the type and rank now defined, and then forgets the rank.
#include VARIANT
#undef AXES
#undef RANK_TAG
#undef COLONS
#undef PER_AXIS
