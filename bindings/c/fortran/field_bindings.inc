! Binds the procedures of field_variant.inc to a field.
    procedure, private :: NAMED(array), NAMED(rebind)
    generic :: array => NAMED(array)
    generic :: rebind => NAMED(rebind)
#if AXES == 0
    procedure, private :: NAMED(get), NAMED(set)
    generic :: get => NAMED(get)
    generic :: set => NAMED(set)
#endif
