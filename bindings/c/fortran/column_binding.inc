! Binds the procedure of column_variant.inc to a set of particles.
#if AXES == 1
    procedure, private :: NAMED(column)
    generic :: column => NAMED(column)
#endif
